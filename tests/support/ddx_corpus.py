"""A small invented corpus in the format of the DDXPlus release."""

import csv
import json
from pathlib import Path
from random import Random

import pytest

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "ddxplus"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no DDXPlus samples")

HIV = "HIV (initial infection)"
PATIENTS = "release_train_patients.csv"
SYMPTOMS = {
    "E_1": "Do you have a fever (felt or measured)?",
    "E_2": "Do you have a sore throat?",
    "E_3": "Are your neck glands swollen?",
    "E_4": "Have you lost weight in the last 2 months?",
    "E_5": "Do you have a cough?",
    "E_6": "Have you been coughing up blood?",
    "E_7": "Do you have a headache?",
    "E_8": "Do you have itchy eyes, or do you sneeze?",
    "E_9": "Do you have a stiff back?",
    "E_10": "Do you have cramps?",
    "E_11": "Do you have a rash?",
    "E_12": "Do you have hiccups?",
}
HISTORY = {"E_20": "Have you had unprotected sex?", "E_21": "Do you drink alcohol?", "E_22": "Have you been abroad?"}
TYPICAL = {
    HIV: ["E_1", "E_2", "E_3", "E_4", "E_20", "E_21"],
    "Influenza": ["E_1", "E_2", "E_5", "E_7", "E_21"],
    "Mild twin": ["E_1", "E_2", "E_3"],  # nothing that it has could rule out HIV
    "Possible lung fever": ["E_1", "E_5", "E_6", "E_21"],
    "Hay fever": ["E_2", "E_8", "E_21"],
    "Café ague": ["E_1", "E_7", "E_21", "E_22_@_V_2"],
    "Back trouble": ["E_1", "E_9", "E_21"],
    "Gut ache": ["E_1", "E_10", "E_21"],
    "Far away": ["E_11", "E_12"],
}


def write_corpus(folder, each=40):
    folder.mkdir(exist_ok=True)
    evidences = {
        code: {"question_en": text, "code_question": code, "data_type": "B", "is_antecedent": code in HISTORY}
        for code, text in (SYMPTOMS | HISTORY).items()
    }
    evidences["E_22"] |= {"data_type": "C", "default_value": "V_1"}
    evidences["E_30"] = {"question_en": "How high is it?", "code_question": "E_1", "data_type": "C", "default_value": 0}
    (folder / "release_evidences.json").write_text(json.dumps(evidences))
    (folder / "release_conditions.json").write_text(json.dumps({name: {"cond-name-eng": name} for name in TYPICAL}))
    rng = Random(0)
    with (folder / PATIENTS).open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["AGE", "DIFFERENTIAL_DIAGNOSIS", "SEX", "PATHOLOGY", "EVIDENCES", "INITIAL_EVIDENCE"])
        for name, typical in list(TYPICAL.items()) * each:
            found = [code for code in typical if rng.random() < 0.8] + ["E_30_@_4"]
            found += [] if "E_22_@_V_2" in found else ["E_22_@_V_1"]
            found += ["E_12"] if rng.random() < 0.05 else []
            rows.writerow([30, [[name, 1.0]], "F", name, found, found[0]])
    return folder
