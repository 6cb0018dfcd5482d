"""Whatever a skill does costs one failed result, and leaves nothing behind."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.helpers import eventually
from tests.platforms import WINE, posix

CHANNEL = """
frame = sys._getframe()
while "channel" not in frame.f_locals:
    frame = frame.f_back
out = frame.f_locals["channel"]._outgoing
"""
SLEEPERS = """
import subprocess
child = subprocess.Popen(["sh", "-c", "(sleep 600 & echo $!); exec sleep 600"], stdout=subprocess.PIPE)
with open("pids.tmp", "w") as file:
    print(os.getpid(), child.pid, int(child.stdout.readline()), file=file)
os.rename("pids.tmp", "pids")
while True:
    pass
"""


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def sleepers(workspace):
    eventually((workspace / "pids").exists)
    return [int(pid) for pid in (workspace / "pids").read_text().split()]


def scratch_folders(home):
    return [path for path in (home / "scratch").iterdir() if path.name not in ("canaries", "records")]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("raise ValueError('no')", "ValueError: no"),
        ("exit(3)", "exit(3)"),
        ("os._exit(4)", "exited with code 4"),
        pytest.param("ctypes.string_at(0)", "SIGSEGV", marks=posix),
        pytest.param("os.abort()", "SIGABRT", marks=posix),
        ("input()", "EOFError"),
        ("result = object()", "cannot be sent as JSON"),
        ("result = []; result.append(result)", "cannot be sent as JSON"),
        ("raise OSError('\\udcff' * 10**6)", "OSError"),
        ("result = {'status': 'failed', 'reason': 'my own words'}", "my own words"),
        ("import no_such_package", '"dependencies"'),
        ("os.closerange(0, 100)", "gave no result"),
        (CHANNEL + "os.write(out, b'\\0\\0\\0\\3abc')", "not a result"),
        (CHANNEL + "os.write(out, b'\\xff' * 4)", "result-mb"),
        (
            CHANNEL + "os.write(out, (10**5).to_bytes(4) + b'[\"Returned\",'.ljust(10**5, b'['))",
            "not a result",
        ),
        (CHANNEL + 'while True: os.write(out, b\'\\0\\0\\0\\x12["Request","x",{}]\')', "out of turn"),
    ],
)
def test_a_faulty_skill_costs_one_result(code, said, box):
    skill = box()
    outcome = skill.run(code)
    assert outcome.status == "failed" and said in outcome.reason and len(outcome.reason) < 5000
    assert skill.value("result = 7") == 7


@pytest.mark.parametrize("unconfined", [False, True])
@pytest.mark.parametrize(
    ("limit", "value", "code"),
    [
        ("timeout", 0.2, "import time; time.sleep(600)"),
        ("timeout", 0.2, "while True: os.write(1, b'x' * 65536)"),
        ("timeout", 0.2, "while True: api.log('x')"),
        ("cpu", 0.1, "while True: pass"),
        ("memory-mb", 64, "kept = b'x' * (100 << 20)\nimport time; time.sleep(600)"),
        ("disk-mb", 1, "open(api.scratch + '/f', 'wb').write(bytes(3 << 20))"),
        ("processes", 4, "import threading as t\nfor _ in range(9): t.Thread(target=t.Event().wait).start()"),
        ("result-mb", 1, "result = 'x' * (2 << 20)"),
    ],
)
def test_a_limit_stops_the_call_and_is_named(limit, value, code, unconfined, box):
    if WINE and limit in ("cpu", "disk-mb"):
        pytest.skip("Wine counts neither the CPU time nor the writes of another process")
    outcome = box(limits={limit: value}, agent={"unconfined": unconfined}).run(code)
    assert (outcome.status, outcome.limit) == ("failed", limit)
    assert f'"limits": {{"{limit}":' in outcome.reason
    assert len(outcome.output) <= 16_384


@posix
@pytest.mark.parametrize(
    ("limit", "value", "child"),
    [
        ("memory-mb", 100, "kept = b'x' * (40 << 20)"),
        ("cpu", 0.2, "while True: pass"),
        ("disk-mb", 5, "open(f'{os.getpid()}', 'wb').write(bytes(2 << 20))"),
        ("processes", 10, "os.fork(), os.fork()"),
    ],
)
def test_limits_count_the_whole_tree(limit, value, child, box):
    code = f"import time\nfor _ in range(4):\n if not os.fork():\n  {child}\n  break\ntime.sleep(600)"
    assert box(limits={limit: value}, permissions={"subprocess": True}).run(code).limit == limit


def test_time_and_writes_are_counted_per_call(box):
    skill = box(limits={"cpu": 0.3, "disk-mb": 2})
    for _ in range(5):
        skill.value("""
            import time
            open(api.scratch + '/f', 'wb').write(bytes(1 << 20))
            end = time.process_time() + 0.1
            while time.process_time() < end: pass
            result = 'x' * (3 << 20)
        """)


def test_printing_never_disturbs_the_result(box):
    outcome = box(
        code="import os\nprint('at import')\ndef run(code, names):\n os.write(1, b'{\"a\":')\n return 7"
    ).run("")
    assert (outcome.value, outcome.output.split()) == (7, ["at", "import", '{"a":'])


@posix
def test_a_child_that_reads_its_input_to_the_end_takes_nothing_from_the_protocol(box):
    assert box(permissions={"subprocess": True}).value("result = 7 + os.system('cat')") == 7


def test_large_arguments_and_results_pass(box):
    assert box().value("result = text + text", text="é" * 2**21) == "é" * 2**22


def test_a_worker_stays_warm_unless_the_call_is_fresh(box):
    skill = box()
    count = "result = state['n'] = state.get('n', 0) + 1"
    assert [skill.value(count, fresh=fresh) for fresh in (False, False, True, True, True, False)] == [
        1,
        2,
        1,
        1,
        1,
        3,
    ]


def test_nothing_runs_between_calls(box, workspace):
    skill = box()
    pid = skill.value("""
        import threading
        def tick(file=open("ticks", "wb", buffering=0)):
            while True:
                file.write(b".")
        threading.Thread(target=tick).start()
        result = os.getpid()
    """)
    # Wine suspends a process without saying so.
    eventually(lambda: WINE or psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    time.sleep(0.05)
    size = (workspace / "ticks").stat().st_size
    time.sleep(0.05)
    assert (workspace / "ticks").stat().st_size == size


@posix
def test_each_call_starts_in_the_workspace_as_it_now_is(box, workspace):
    skill, cold = box(), box()
    skill.value("os.chdir(api.scratch)")
    workspace.rmdir()
    assert [each.run("").status for each in (skill, cold)] == ["failed"] * 2
    workspace.mkdir()
    (workspace / "new").touch()
    assert skill.value("result = os.listdir()") == ["new"]


@pytest.mark.skipif(sys.platform != "linux", reason="the fork server adopts them")
def test_orphans_that_have_ended_are_collected(box):
    skill = box(permissions={"subprocess": True})
    pid = int(skill.value("result = os.popen('true & echo $!').read(); import time; time.sleep(0.05)"))
    skill.value("import time; time.sleep(0.2)")
    eventually(lambda: not psutil.pid_exists(pid))


def test_a_worker_that_died_while_idle_is_replaced(box):
    skill = box()
    pid = skill.value("result = os.getpid()")
    psutil.Process(pid).kill()
    eventually(lambda: gone(pid))
    assert skill.value("result = os.getpid()") != pid


def test_calls_from_threads_get_their_own_results(box):
    skill = box()
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: skill.value("result = n", n=n, fresh=n % 9 == 0), range(200))
        assert list(results) == list(range(200))


@posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_owner_gets_workers_of_its_own(box):
    skill = box()
    pid = skill.value("result = os.getpid()")
    if (child := os.fork()) == 0:
        os._exit(skill.run("result = os.getpid()").value in (None, pid))
    assert os.waitpid(child, 0)[1] == 0
    assert skill.value("result = os.getpid()") == pid


@posix
@pytest.mark.parametrize("unconfined", [False, True])
def test_cancelling_ends_the_whole_tree(unconfined, box, workspace):
    cancel = threading.Event()
    skill = box(permissions={"subprocess": True}, agent={"unconfined": unconfined})
    with ThreadPoolExecutor() as threads:
        call = threads.submit(skill.run, SLEEPERS, cancel=cancel)
        pids = sleepers(workspace)
        cancel.set()
    assert "cancelled" in call.result().reason
    assert all(map(gone, pids))


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL", "broker"])
def test_nothing_outlives_its_owner(ending, tmp_path, workspace, home):
    program = (
        "import pathlib, signal, sys; from tests.sandboxed import Box\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "Box(pathlib.Path(sys.argv[1]), permissions={'subprocess': True}).run(sys.argv[2])"
    )
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / "b", SLEEPERS], env=env) as owner:
        pids = sleepers(workspace)
        family = psutil.Process(owner.pid).children(recursive=True)
        if ending == "broker":
            family[0].kill()
        else:
            owner.send_signal(getattr(signal, ending))
    eventually(lambda: all(map(gone, pids + [member.pid for member in family])))
    assert scratch_folders(home) == []


@posix
def test_scratch_goes_however_it_was_left(box, home):
    skill = box()
    skill.value(
        """
        os.chdir(api.scratch)
        for _ in range(1200):
            os.mkdir("d")
            os.chdir("d")
        os.chmod(api.scratch + "/d", 0)
        """
    )
    assert len(scratch_folders(home)) == 1
    skill.skills.close()
    assert scratch_folders(home) == []


@pytest.mark.skipif(sys.platform != "linux", reason="too slow where each worker starts a new Python")
def test_a_thousand_mixed_calls_leave_nothing(box, home):
    def held():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {member.pid: member.num_fds() for member in family}

    with (first := box()).skills:
        first.value("")
    before = held()
    kinds = {
        "open(api.scratch + '/f', 'w').close()": "complete",
        "result = 1": "complete",
        "open('/')": "failed",
        "os._exit(1)": "failed",
        "ctypes.string_at(0)": "failed",
    }
    chosen = random.Random(1).choices([*kinds, "hang"], weights=[5, 5, 3, 3, 3, 1], k=1000)
    skill, hasty = box(), box(limits={"timeout": 0.01})
    for number, code in enumerate(chosen):
        if code == "hang":
            assert hasty.run("while True: pass").limit == "timeout"
        else:
            assert skill.run(code, fresh=number % 10 == 0).status == kinds[code]
    skill.skills.close()
    eventually(lambda: held() == before)
    assert scratch_folders(home) == []
