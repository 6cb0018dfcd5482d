"""Each expectation passes when it holds, and fails with the difference when it does not."""

from tests.harness.playing import agent_with, check, play, running
from tests.platforms import confinement

RICH = "result = {'content': 'Hello', 'n': 1, 'rows': [{'a': 1, 'b': 2}, {'a': 2}, {'a': 3}]}"


def test_results(tmp_path):
    lines = [f"line {number}" for number in range(500)]
    long = "result = '\\n'.join(f'line {n}' for n in range(500)).replace('line 400', 'LINE 400')"
    table = [
        (running("result = 3"), None),
        (running("result = 3.0", {"result": 3}), None),
        (running("result = 3", {"result": 4}), "result: expected 4, got 3"),
        (running("result = 1", {"result": True}), "expected true, got 1"),
        (running("result = None", {"result": None}), None),
        (running("result = 0", {"result": None}), "expected null, got 0"),
        (running(RICH, {"result": {"n": 1}}), "result.content: expected no such key"),
        (running(long, {"result": "\n".join(lines)}), '-"line 400"\n  | +"LINE 400"'),
        (running(RICH, {"subset": {"rows": [{"a": 1}, {"a": 3}]}}), None),
        (running(RICH, {"subset": {"rows": [{"a": 3}, {"a": 1}]}}), 'item like {"a": 1} after {"a": 3}'),
        (running(RICH, {"subset": {"content": "Hell"}}), 'result.content: expected "Hell"'),
        (running(RICH, {"subset": {"m": 1}}), "there is no such key"),
        (running("result = 'one two'", {"subset": "two"}), None),
        (running("result = 'one two'", {"subset": "six"}), 'to contain "six"'),
        (running(RICH, {"pattern": "^Hel+o$"}), None),
        (running(RICH, {"pattern": '"n": \\d'}), None),
        (running(RICH, {"pattern": "Bye"}), 'to match "Bye"'),
        (running(RICH, {"pattern": "("}), "cannot be used"),
    ]
    check(tmp_path / "A", table)


def test_a_pattern_that_never_ends_is_stopped_and_the_run_goes_on(tmp_path):
    code = "result = 'a' * 60 + 'b'"
    table = [(running(code, {"pattern": "(a+)+$"}), "was stopped"), (running(code, {"pattern": "b$"}), None)]
    check(tmp_path / "A", table)


@confinement
def test_failures_refusals_and_limits(tmp_path):
    secret = {"files": {".env": "KEY=1"}}
    caught = "try: open('.env')\nexcept OSError: result = 'no'"
    table = [
        (running("1 / 0"), "It failed"),
        (running("1 / 0", {"failure": True}), None),
        (running("1 / 0", {"failure": "by zero"}), None),
        (running("1 / 0", {"failure": "missing"}), 'expected a reason with "missing"'),
        (running("pass", {"failure": True}), "but it succeeded"),
        (running("result = {'status': 'failed', 'code': 4}", {"failure": True, "subset": {"code": 4}}), None),
        ({"skill": "add", "args": {"a": 1}}, "It failed"),
        (running("open('.env')", {"refused": "read"}, **secret), None),
        (running(caught, {"refused": "read=.env", "result": "no"}, **secret), None),
        (running(caught, {"refused": "read=a.txt"}, **secret), 'these were: ["read=.env"]'),
        (running("1 / 0", {"refused": "write"}), "expected write to be refused"),
        (running("result = 'a' * 2**21", {"limit": "result-mb"}), None),
        (running("1 / 0", {"limit": "result-mb"}), "but it was not"),
    ]
    check(tmp_path / "A", table, limits={"result-mb": 1})


def test_a_report_has_the_skills_traceback_output_and_log(tmp_path):
    (report,) = play(agent_with(tmp_path / "A", [running("print(6 * 7); api.log(7 * 8); add(1, '')")]))
    assert "in add\n  |     return a + b" in report
    assert str(tmp_path / "A" / "skills.py") in report
    assert "Output:\n  | 42" in report and "Logged:\n  | 56" in report


def test_files(tmp_path):
    write = "open('b.txt', 'w').write(open('in/a.txt').read() * 2); os.remove('old')"
    files = {"in/a.txt": "é\n", "old": "", "empty/": ""}
    folder = tmp_path / "A"
    folder.mkdir()
    (folder / "dot.bin").write_bytes(b"\xff\x00")
    table = [
        (running(write, {"files": wanted}, files=files), words)
        for wanted, words in [
            ({"b.txt": "é\né\n", "old": None, "empty": True, "in/a.txt": {"pattern": "^é$"}}, None),
            ({"b.txt": "é"}, 'file b.txt: expected "é", got "é\\né\\n"'),
            ({"b.txt": {"pattern": "x"}}, "to match"),
            ({"b.txt": None}, "expected no such file"),
            ({"old": True}, "there is no such file"),
            ({"empty": ""}, "not a readable file"),
        ]
    ]
    copied = {"a.bin": {"from": "dot.bin"}}
    table.append(
        (running("result = list(open('a.bin', 'rb').read())", {"result": [255, 0]}, files=copied), None)
    )
    table.append((running("pass", files={"a": "", "a/b": ""}), "could not be written"))
    check(folder, table)


def test_each_case_starts_afresh(tmp_path):
    code = (
        "result = [hasattr(os, 'x'), os.listdir(), api.get('k')]; os.x = 1; open('a', 'w'); api.set('k', 1)"
    )
    check(tmp_path / "A", [(running(code, {"result": [False, [], None]}), None)] * 2)


def test_canned_answers(tmp_path):
    url = "https://api.example.test/v1?q=[1]"
    http = [
        {"url": url, "status": 503},
        {"url": url, "json": {"ok": True}},
        {"url": "https://api.example.test/slow*", "error": "timeout"},
        {"url": "*", "method": "post", "body": "made"},
    ]
    api = {"confirm": [True, False], "state": {"n": 1}, "http": http}
    post = f"result = api.fetch('{url}', 'POST', {{'X-Key': 'k'}}, {{'a': 1}}).text"
    sent = {"method": "POST", "headers": {"X-KEY": "k"}, "json": {"a": 1}}
    rows = [
        ("result = [api.confirm('?') for _ in 'abc']", {"result": [True, False, False]}, None),
        ("api.set('n', api.get('n') + 1)", {"state": {"n": 2}}, None),
        ("pass", {"state": {"n": 2}}, "state.n: expected 2, got 1"),
        (f"result = [api.fetch('{url}').status for _ in 'abc']", {"result": [503, 200, 200]}, None),
        (f"api.fetch('{url}'); result = api.fetch('{url}').json()", {"result": {"ok": True}}, None),
        ("api.fetch('https://api.example.test/slow/1')", {"failure": "TimeoutError"}, None),
        ("api.fetch('https://api.example.test/other')", {}, "has no answer for GET"),
        ("api.fetch('https://other.test/', 'POST')", {"refused": "network=other.test", "requests": []}, None),
        (post, {"result": "made", "requests": [sent]}, None),
        (post, {"requests": [{"json": {"a": 2}}]}, "requests[0].json.a: expected 2, got 1"),
        (post, {"requests": []}, "requests: expected 0, got 1"),
    ]
    table = [(running(code, expect, api=api), words) for code, expect, words in rows]
    check(tmp_path / "A", table, permissions={"network": ["api.example.test"]})
