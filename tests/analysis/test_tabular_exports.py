"""`goalgraph analyze` on our own exports."""

import pytest

STUDY = """
def play(session):
    for turn in range(3 + session.replicate):
        session.record(score=turn * session.config.gain, hit=turn == 4, said=["=1+1", "+1", "-1", "@A1"][turn % 4])
    return {"total": session.replicate * session.config.gain}

study = Study(
    subject=play,
    arms={"full": {"gain": 2}, "off": {"gain": 1}},
    replicates=4,
    hypotheses=[MannWhitney("total", higher="full", lower="off")],
)
"""
HEADER = "session_id,arm,unit_id,fingerprint,simulated,finished,lost,lost_reason,score\n"


def export(lab, *words):
    (lab.path / "out.csv").write_bytes(lab.command("export", "trial", *words).out.encode())


def analyze(lab, options):
    return lab.command("analyze", "out.csv", "--json", *options.split())


def sizes(result):
    return {arm: sample["n"] for arm, sample in result.json["hypotheses"][0]["samples"].items()}


def test_a_session_export_gives_the_studys_own_result(lab):
    lab.study(STUDY)
    registered = lab.run().json
    export(lab)
    result = analyze(lab, "--compare full off --mann-whitney total").json
    assert result["arms"] == registered["arms"]
    assert result["hypotheses"] == [registered["hypotheses"][0] | {"verdict": "exploratory"}]
    means = analyze(lab, "").json["means"]
    assert "total" in means and not {"gain", "temperature", "replicate", "finished"} & set(means)


def test_a_turn_export_counts_sessions_and_keeps_formulas_text(lab):
    lab.study(STUDY)
    lab.run()
    export(lab, "--turns")
    result = analyze(lab, "--compare full off --fisher hit --mann-whitney score")
    assert sizes(result) == {"full": 4, "off": 4}
    assert result.json["means"] == {"hit": {"full": 0.5, "off": 0.5}, "score": {"full": 3.5, "off": 1.75}}
    assert "36 turn rows were reduced to 8 sessions" in result.json["cautions"][0]
    assert "without --turns" in analyze(lab, "--compare full off --mann-whitney total").err
    assert {row["said"] for row in lab.export("--turns")} == {"'=1+1", "'+1", "'-1", "'@A1"}


def test_a_sessions_state_the_simulated_mark_and_guarded_names_are_respected(lab):
    rows = [
        "1,'+aims,1,f,True,True,False,,4",
        "2,'+aims,2,f,True,False,True,timeout,90",
        "3,'+aims,3,f,True,False,False,,90",
        "4,'=off,4,f,False,True,False,,'-1",
    ]
    lab.write("out.csv", HEADER + "\n".join(rows))
    result = analyze(lab, "--compare +aims =off --mann-whitney score").json
    assert result["arms"]["+aims"] == {"assigned": 3, "analysed": 1, "lost": 1}
    assert result["means"] == {"score": {"+aims": 4, "=off": -1}}
    assert "SIMULATED" in lab.command("analyze", "out.csv").out


def test_a_session_with_a_lost_turn_is_lost_whole(lab):
    lab.write("out.csv", "session_id,arm,turn,lost,score\n1,a,1,no,9\n1,a,2,yes,9\n2,a,1,no,1\n1,b,1,no,2\n")
    result = analyze(lab, "--compare a b --mann-whitney score").json
    assert (result["arms"]["a"]["lost"], result["means"]["score"]["a"]) == (1, 1)


@pytest.mark.parametrize(("unit", "expected"), [("", 2), ("--unit session_id", 4)])
def test_joined_exports_keep_their_sessions_and_chains_apart(lab, unit, expected):
    one = HEADER + "".join(f"{arm}{n},{arm},r0,PLAN,False,True,False,,{n}\n" for arm in "ab" for n in (1, 2))
    lab.write("out.csv", one.replace("PLAN", "1e5") + one.replace("PLAN", "100000"))
    assert sizes(analyze(lab, f"--compare a b --mann-whitney score {unit}")) == {"a": expected, "b": expected}
    lab.write("out.csv", one + one)
    assert "Line 7 repeats session 'a1' of line 2" in analyze(lab, unit).err
