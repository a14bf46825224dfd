"""`goalgraph analyze` on our own exports."""

import json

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


def with_tripwires(plan="f", column="tripped", **tripped):
    header = f"session_id,arm,fingerprint,exploratory,{column},finished,lost,lost_reason,score\n"
    rows = [f"{arm}{n},{arm},{plan},False,{names},True,False,,{n}\n" for arm, names in tripped.items() for n in (1, 2)]
    return header + "".join(rows)


def unchecked(result):
    return any("tripwires were not checked" in caution for caution in result.json["cautions"])


@pytest.mark.parametrize("options", ["--compare a b --mann-whitney score", "--compare c b", ""])
def test_a_tripped_arm_makes_its_comparisons_and_summaries_invalid(lab, options):
    lab.write("out.csv", with_tripwires(a="", b="'-gain < 0; recall_chars > 0", c=""))
    result = analyze(lab, options)
    assert (result.status, result.json["status"], unchecked(result)) == (3, "invalid", False)
    assert [each["verdict"] for each in result.json["hypotheses"]] == ["invalid"] * ("score" in options)
    assert [(each["arm"], each["name"], each["tripped"]) for each in result.json["tripwires"]] == [
        ("b", "-gain < 0", True),
        ("b", "recall_chars > 0", True),
    ]
    shown = lab.command("analyze", "out.csv", "--report", "out.html", *options.split())
    assert "INVALID: a tripwire tripped on b (-gain < 0; recall_chars > 0)" in shown.out
    assert "INVALID" in (lab.path / "out.html").read_text()


def test_two_other_arms_are_compared_as_usual(lab):
    lab.write("out.csv", with_tripwires(a="", b="memory", c="NA"))  # R writes an empty cell back as NA
    result = analyze(lab, "--compare a c --mann-whitney score")
    assert (result.status, result.json["hypotheses"][0]["verdict"], unchecked(result)) == (0, "exploratory", False)


@pytest.mark.parametrize("options", ["--compare a b --mann-whitney score", ""])
def test_a_tripped_arm_with_no_finished_session_is_invalid(lab, options):
    lab.write("out.csv", with_tripwires(a="", b="lopsided_losses").replace("losses,True,False", "losses,False,True"))
    result = analyze(lab, options)
    assert (result.status, {each["verdict"] for each in result.json["hypotheses"]} - {"invalid"}) == (3, set())


def test_joined_exports_are_as_invalid_and_as_unchecked_as_any_part(lab):
    clean, older = with_tripwires(a="", b=""), with_tripwires("old", "note", a="", b="")
    for text, expected in [
        (clean + with_tripwires("g", a="", b="memory"), (3, False)),
        (older + with_tripwires(a="memory", b=""), (3, True)),
        (clean + older, (0, True)),
        (older, (0, True)),
    ]:
        lab.write("out.csv", text)
        result = analyze(lab, "--compare a b --mann-whitney score")
        assert (result.status, unchecked(result)) == expected


def test_an_outcome_called_tripped_is_no_tripwire(lab):
    rows = [{"session_id": arm, "arm": arm, "fingerprint": "f", "tripped": arm == "a"} for arm in "ab"]
    lab.write("out.csv", "\n".join(map(json.dumps, rows)))
    result = analyze(lab, "")
    assert (result.status, result.json["means"], unchecked(result)) == (0, {"tripped": {"a": 1, "b": 0}}, True)
    lab.write("out.csv", "arm,tripped,score\na,on a rug,1\nb,,2\n")
    assert analyze(lab, "--compare a b --mann-whitney score").status == 0


ITEMS = """
def play(session):
    return {"solved": (session.item * 7 + session.replicate) %% 11 < session.config.skill}

study = Study(
    subject=play,
    arms={"full": {"skill": 9}, "off": {"skill": 3}},
    items=list(range(12)),
    %s,
    hypotheses=[%s("solved", higher="full", lower="off")],
)
"""


@pytest.mark.parametrize(
    ("design", "test", "pairs"),
    [
        ("replicates=1", "McNemar", 12),
        ("replicates=2", "SignFlip", 12),
        ("replicates=2, fixed_items=True", "McNemar", 24),
        ("replicates=3, chain=True", "MannWhitney", None),
    ],
)
def test_an_export_with_items_gives_the_studys_own_result(lab, design, test, pairs):
    lab.study(ITEMS % (design, test))
    registered = lab.run().json
    export(lab)
    result = analyze(lab, "--compare full off --fisher solved").json
    (found,), (expected,) = result["hypotheses"], registered["hypotheses"]
    assert (result["unit"], found["pairs"]) == (registered["unit"], pairs)
    assert all(found[key] == expected[key] for key in ("samples", "effect", "p"))


def with_items(plan="f", unit="{arm}{n}", key="", items=range(6)):
    row = "{arm}{n},{arm},{n}," + f"{unit},{key},{plan}," + "{score}\n"
    rows = [row.format(arm=arm, n=n, half=n // 2, score=n + (arm == "a") / 2) for arm in "ab" for n in items]
    return "session_id,arm,item_index,unit_id,copy_key,fingerprint,score\n" + "".join(rows)


@pytest.mark.parametrize(
    ("text", "options", "n"),
    [
        (with_items(), "", 6),
        (with_items(unit="i{half}"), "", 3),
        (with_items().replace("unit_id", "other"), "", 6),
        (with_items().replace("b5,b,5,b5,,f,5.0\n", ""), "", 5),
        (with_items() + with_items("g", unit="i{n}"), "", 6),
        (with_items() + with_items("g", unit="i{n}"), "--unit unit_id", 12),
    ],
    ids=["once", "equal items", "no unit_id", "a session is absent", "two plans", "two plans apart"],
)
def test_an_exported_item_counts_once(lab, text, options, n):
    lab.write("out.csv", text)
    result = analyze(lab, f"--compare a b --mann-whitney score {options}")
    assert sizes(result) == {"a": n, "b": n}
    assert any("paired by it" in caution for caution in result.json["cautions"]) == (not options)


@pytest.mark.parametrize(("key", "n"), [("", 6), ("NA", 6), ("{half}", 3)])
def test_copies_count_once_and_their_key_is_no_outcome(lab, key, n):
    lab.write("out.csv", with_items(key=key).replace("item_index", "replicate"))
    assert sizes(analyze(lab, "--compare a b --mann-whitney score")) == {"a": n, "b": n}
    assert list(analyze(lab, "").json["means"]) == ["score"]


GRID = """
def play(session):
    gain = session.config.size + session.config.effort + session.item["passage"] % 3
    solved = session.rng.random() < 0.2 + gain / 8
    return {"solved": solved, "steps": session.rng.random() * (9 - gain)}

high, low = {"effort": "high"}, {"effort": "low"}
study = Study(
    subject=play,
    items=Items([{"name": f"q{n}", "passage": n * n // 40} for n in range(30)], id="name", cluster="passage"),
    factors={
        "model": {"small": {"size": 0}, "large": {"size": 1}},
        "effort": {"low": {"effort": 0}, "high": {"effort": 2}},
    },
    replicates=2,
    hypotheses=[
        Difference("solved", higher=high, lower=low),
        Difference("solved", higher="large/high", lower="small/low", repeats="all"),
        Difference("steps", higher={"model": "small"}, lower={"model": "large"}),
        NonInferior("steps", new=high, old="small/low", within=0.5, better="lower", range=(0, 9)),
    ],
)
"""


def test_an_export_gives_each_registered_p_over_repeats_clusters_and_levels(lab):
    lab.study(GRID)
    registered = lab.run().json["hypotheses"]
    export(lab)
    header, *rows = (lab.path / "out.csv").read_text(encoding="utf-8").splitlines()
    lab.write("out.csv", "\n".join([header, *rows[::-1]]))
    asked = [
        "--compare effort=high effort=low --difference solved",
        "--compare large/high model=small,effort=low --difference solved --repeats all",
        "--compare model=small model=large --difference steps",
        "--compare effort=high small/low --non-inferior steps --within 0.5 --better lower --range 0 9",
    ]
    for options, expected in zip(asked, registered, strict=True):
        for named in ("", " --item item_id --cluster item.passage"):
            (found,) = analyze(lab, options + named).json["hypotheses"]
            assert found["p"] == expected["p"] and found["effect"] == pytest.approx(expected["effect"])
    assert analyze(lab, f"{asked[0]} --cluster none").json["hypotheses"][0]["p"] != registered[0]["p"]
    for sides, message in (("effort=hihg effort=low", "Did you mean 'high'"), ("effort=low model=small", "both sides")):
        assert message in analyze(lab, f"--compare {sides} --difference solved").err


SPENDS = """
def play(session):
    session.ask("actor", [{"role": "user", "content": "word " * session.rng.randint(1, 9) ** session.config.power}])

study = Study(
    subject=play,
    arms={"long": {"power": 2}, "short": {"power": 1}},
    replicates=8,
    hypotheses=[Difference("actor_input_tokens", higher="long", lower="short")],
)
"""


def test_an_export_with_no_items_gives_the_registered_p_of_an_outcome_with_a_known_end(lab):
    lab.study(SPENDS)
    (registered,) = lab.run().json["hypotheses"]
    export(lab)
    (found,) = analyze(lab, "--compare long short --difference actor_input_tokens").json["hypotheses"]
    assert {key: found[key] for key in ("p", "ci", "pairs")} == {key: registered[key] for key in ("p", "ci", "pairs")}


def test_a_difference_allows_for_its_own_range_and_so_does_its_export(lab):
    lab.study("""
        def play(session):
            return dict.fromkeys(("wide", "narrow"), 50 + session.item % 3 + 4 * (session.arm == "a"))
        tests = [Difference(name, higher="a", lower="b", range=ends)
                 for name, ends in (("wide", (0, 1000)), ("narrow", (50, 56)))]
        study = Study(subject=play, items=range(12), arms={"a": {}, "b": {}}, hypotheses=tests)
    """)
    wide, narrow = lab.run().json["hypotheses"]
    assert (wide["in_most_blocks"], narrow["in_most_blocks"], narrow["verdict"]) == (True, False, "supported")
    export(lab)
    for registered in (wide, narrow):
        (found,) = analyze(lab, f"--compare a b --difference {registered['metric']}").json["hypotheses"]
        assert (found["p"], found["p_of_means"], found["ci"]) == tuple(map(registered.get, ("p", "p_of_means", "ci")))


def test_an_export_states_the_range_of_a_scale(lab):
    rows = [
        f'{arm}{n},{arm},i{n},f,"{{""polite"": [1, 5]}}",{2 + n % 3 + (arm == "a")}' for arm in "ab" for n in range(9)
    ]
    lab.write("out.csv", "\n".join(["session_id,arm,unit_id,fingerprint,ranges,polite", *rows]))
    stated, same, wider = (
        analyze(lab, f"--compare a b --non-inferior polite --within 1 {ends}").json["hypotheses"][0]["p"]
        for ends in ("", "--range 1 5", "--range 0 10")
    )
    assert stated == same < wider


def test_arms_that_stopped_at_different_looks_are_compared_over_those_that_both_reached(lab):
    rows = [
        f"{arm}{look}{n},{arm},{arm}{look}{n},f,{not spared},False,,{'' if spared else look},{look},{spared}"
        for arm, last in (("a", 1), ("b", 3), ("c", 2))
        for look in (1, 2, 3)
        for n, spared in enumerate([look > last] * 4)
    ]
    header = "session_id,arm,unit_id,fingerprint,finished,lost,lost_reason,score,look,spared"
    lab.write("out.csv", "\n".join([header, *rows]))
    for arm, size in (("a", 4), ("c", 8)):
        result = analyze(lab, f"--compare b {arm} --mann-whitney score")
        assert result.json["arms"] == {each: {"assigned": size, "analysed": size, "lost": 0} for each in ("b", arm)}
        assert "Cite the study's own report" in result.out and "Unfinished" not in result.out
    assert analyze(lab, "").json["means"] == {"score": {"a": 1, "b": 2, "c": 1.5}}
    lab.write("out.csv", HEADER.replace("score", "look") + "1,a,1,f,False,True,False,,4")
    assert (result := analyze(lab, "")).json["means"] == {"look": {"a": 4}} and "planned looks" not in result.out


@pytest.mark.parametrize("names", [("big/warm", "small/warm", "big/curt", "small/curt"), ("a", "b", "c", "d")])
def test_arms_that_share_a_named_level_each_have_a_cell(lab, names):
    arms = zip(names, ("warm", "warm", "curt", "curt"), (8, 4, 6, 2), strict=True)
    lab.write(
        "t.csv", "arm,tone,id,ok\n" + "".join(f"{a},{t},{n},{int(n < k)}\n" for a, t, k in arms for n in range(10))
    )
    printed = lab.command("analyze", "t.csv", "--compare", "tone=warm", "tone=curt", "--difference", "ok").out
    assert all(f"0.{right}0 [" in printed for right in (8, 4, 6, 2)), printed
    assert "mean difference 0.2," in printed


def test_a_level_that_met_other_settings_than_the_first_has_no_main_effect(lab):
    right = {"big/warm": 8, "small/warm": 4, "small/curt": 2}
    rows = (f"{arm},{arm[-4:]},{n},{int(n < k)}\n" for arm, k in right.items() for n in range(10))
    lab.write("t.csv", "arm,tone,id,ok\n" + "".join(rows))
    result = lab.command("analyze", "t.csv", "--compare", "tone=warm", "small/curt", "--difference", "ok", "--json")
    assert (result.json["hypotheses"][0]["effect"], result.json["main_effects"]) == (pytest.approx(0.4), [])
