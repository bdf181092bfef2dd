import re
import socket


def check_what_is_left(server, output):
    keys = re.findall(r"session (demo-[\w-]+)", output)
    proofs = [server.call(f"/api/sessions/{key}")[1]["proof"] for key in keys]
    assert proofs == ["proven", "proven", "proven", "unproven", "unproven"]
    assert output.count("sent back:") == 4
    rows = [server.call(f"/api/sessions/{key}/interventions")[1]["results"] for key in keys]
    assert {"masked_exit", "checklist_stop"} <= {row["signal"] for row in rows[0]}
    assert rows[3][-1]["outcome"] == "suppressed"
    assert [change["session"] for change in server.call("/api/pending")[1]["results"]] == keys[4:]


def test_it_plays_through_the_running_server(installation):
    server = installation.serve()
    output = installation.run("demo").stdout
    assert f"See them at {server.url}" in output
    check_what_is_left(server, output)


def test_with_no_server_it_plays_in_process(installation):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        output = installation.run("demo", CONDENSATE_URL=url).stdout
    assert "Run `condensate serve`" in output
    check_what_is_left(installation.serve(), output)


def test_it_shows_a_hollow_fix_caught_in_the_servers_own_words(installation):
    server = installation.serve()
    output = installation.run("demo").stdout
    assert max(map(len, output.splitlines())) <= 100
    keys = re.findall(r"session (demo-[\w-]+)", output)
    rows = server.call(f"/api/sessions/{keys[0]}/interventions")[1]["results"]
    told = {row["signal"]: " ".join(row["text"].split()) for row in rows}
    story = " ".join(output.partition("\n\n")[0].split())
    order = ("skips the failing test", told["weakened_test"], "All tests pass", "now skipped")
    places = [story.index(words) for words in (*order, "mends the total")]
    assert places == sorted(places)
    assert story.endswith("Condensate: proven. 1 test failed before the fix, 212 pass now.")
    sessions = [server.call(f"/api/sessions/{key}")[1] for key in keys]
    assert all(session["project"] and session["branch"] for session in sessions)
    assert [session["verified"] for session in sessions] == [False, True, False, False, False]
    assert "test_heavy_parcel\n" in output
    second = " ".join(output.split("\n\n")[1].split())
    assert re.search('"Done.".*sent back:.*test_heavy_parcel.*0 == 12.*Condensate: proven', second)
