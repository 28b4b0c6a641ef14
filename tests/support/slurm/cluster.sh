#!/usr/bin/env bash
# cluster.sh FOLDER: a SLURM of two nodes on loopback, with its configuration and logs in FOLDER.
# A third node, for preemption alone, is in partitions of its own.
# It runs inside the namespaces of tests/support/sandbox.py, whose end is the end of every daemon.
set -euo pipefail
: "${DISTCOMPUTE_SANDBOX:?run this through tests/support/sandbox.py: it changes the host}"
cd "$1"
here=$PWD

ip address add 127.0.0.2/8 dev lo
printf '127.0.0.1 localhost head n1 n3\n127.0.0.2 n2\n' >hosts
mount --bind hosts /etc/hosts
hostname head

# SLURM only counts these cards; the lazy back end stands in for them.
for card in {0..15}; do
    mknod "gpu$card" c 1 3
done
echo "Name=gpu File=$here/gpu[0-15]" >gres.conf
echo CgroupPlugin=cgroup/v1 >cgroup.conf

# A requeued job waits for its old credential to expire, hence the short cred_expire.
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=/run/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$here/state
SlurmdSpoolDir=/run/%n
TmpFS=/run/%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/%n.pid
SlurmctldLogFile=$here/slurmctld.log
SlurmdLogFile=$here/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
MinJobAge=3600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
GresTypes=gpu
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=n1 NodeAddr=127.0.0.1 Port=6821 CPUs=128 Gres=gpu:16
NodeName=n2 NodeAddr=127.0.0.2 Port=6822 CPUs=128 Gres=gpu:16
NodeName=n3 NodeAddr=127.0.0.1 Port=6823 CPUs=128 Gres=gpu:16
PartitionName=main Nodes=n1,n2 Default=YES
PartitionName=other Nodes=n1,n2
PartitionName=low Nodes=n3 GraceTime=600
PartitionName=high Nodes=n3 PriorityTier=2
END

mkdir state
(umask 077 && head -c 128 /dev/urandom >/run/munge.key)
munged --force --key-file=/run/munge.key --socket=/run/munge.socket --pid-file=/run/munge.pid \
    --seed-file=/run/munge.seed --log-file="$here/munge.log"
slurmctld
for node in n1 n2 n3; do
    mkdir "/run/$node"
    unshare --uts sh -c "hostname $node && slurmd -N $node"
done

for ((tries = 0; tries < 600; tries++)); do
    [[ $(sinfo --noheader --partition=main,low --format='%D %t') == '3 idle' ]] && exit
    sleep 0.1
done
tail ./*.log >&2
exit 1
