"""What each command declares reaches its help, its record and the man page alike."""

import re

from support.program import BUILD, ROOT

COMMANDS = re.findall(r'\n    (?:X\(|GROUP\(".*", )(\w+)\)', (ROOT / "src/commands.c").read_text())


def test_every_command_is_listed():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    defined = re.findall(r"^const dc_command dc_(\w+)_command =", sources, re.MULTILINE)
    assert len(COMMANDS) > 20 and sorted(COMMANDS) == sorted(defined)


def test_help_record_and_man_page_agree(cpu):
    manual = (BUILD / "packaging/distcompute.1").read_text().replace("\\-", "-")
    for command in COMMANDS:
        text = cpu.run(command, "--help").stdout
        headings = re.findall(r"^([A-Z][a-z ]+):$", text, re.MULTILINE)
        names = re.findall(r"^  (?:-\w, )?--([\w-]+)", text, re.MULTILINE)
        assert len(set(headings)) == len(headings) and len(set(names)) == len(names), command
        listed = re.search(rf'\.SS "{command} .*?Options: ([^\n]*)', manual, re.DOTALL)
        assert listed[1].split() == [f"--{name}" for name in names]
        assert all(f"--{name}\\fR" in manual for name in names)
        recorded = list(cpu.record(command, "--no-such-option", code=2)["options"])
        assert recorded == [name for name in names if name in recorded] and "quiet" in recorded


def test_each_option_is_listed_by_a_command():
    """One that is not would keep its default, and no user could set it."""
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    defined = re.findall(r'DC_DEFINE_OPTION\(\s*\w+,\s*[^,]+,\s*"([\w-]+)"', sources)
    manual = (BUILD / "packaging/distcompute.1").read_text().replace("\\-", "-")
    assert len(defined) > 80
    assert sorted(defined) == sorted(re.findall(r"^\\fB(?:-\w, )?--([\w-]+)", manual, re.MULTILINE))
