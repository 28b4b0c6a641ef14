! The potential energy of a ring of bodies, of which each rank makes an arc.
!
!     mpifort $(pkg-config --variable=fortran_source distcompute) ring.f90 \
!         $(pkg-config --libs distcompute) -o ring && mpirun -np 4 ./ring
program ring
    use, intrinsic :: iso_fortran_env, only: dp => real64
    use distcompute
    use mpi_f08
    implicit none
    integer, parameter :: own = 500
    type(distcompute_context) :: context
    real(dp) :: mass(own), position(3, own), potential(own), angle, total
    integer :: provided, rank, ranks, i

    call mpi_init_thread(mpi_thread_funneled, provided)
    call mpi_comm_rank(mpi_comm_world, rank)
    call mpi_comm_size(mpi_comm_world, ranks)

    mass = 1.0_dp/(ranks*own)
    do i = 1, own
        angle = 2*acos(-1.0_dp)*(rank*own + i - 1)/(ranks*own)
        position(:, i) = [cos(angle), sin(angle), 0.0_dp]
    end do

    call check(distcompute_create(context, mpi_comm_world%mpi_val))
    call check(distcompute_gravity(context, mass, position, potential=potential, softening=0.1_dp))
    call check(distcompute_sum(context, mass*potential/2, total))
    if (rank == 0) print "(a, f18.15)", "energy ", total

    call distcompute_destroy(context)
    call mpi_finalize()

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= distcompute_ok) error stop distcompute_message(context)
    end subroutine
end program
