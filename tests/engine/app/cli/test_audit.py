import numpy as np
import pytest


@pytest.fixture
def files(tmp_path):
    """A test set and a fitting set of other people."""
    random = np.random.default_rng(0)
    for name in ("test", "fit"):
        shown = np.arange(120).repeat(2)
        faces = random.standard_normal((120, 16)) + 4 * np.eye(16)[np.arange(120) % 2]
        np.savez(
            tmp_path / name,
            embeddings=faces[shown] + 0.3 * random.standard_normal((240, 16)),
            identity=[f"{name} {person}" for person in shown],
            gender=np.array(["female", "male"])[shown % 2],
        )
    return tmp_path / "test.npz", "--fit", tmp_path / "fit.npz"


@pytest.mark.slow
def test_audit_prints_its_json_and_writes_a_report(cli, files, tmp_path):
    report = tmp_path / "audit.html"
    options = "--attribute", "Gender", "--erase", "gender", "--length", 256, "--report", report
    found = cli.json("audit", *files, *options)
    assert found["protected"]["strongest"] < 0.8 < 0.95 < found["unprotected"]["strongest"]
    assert found["unprotected"]["eer"] < found["protected"]["eer"]
    assert 0 < found["recovery_cosine"] < 1
    assert 0 < found["d_sys"] < 1
    assert "Negative templates after erasing gender (strength 1)" in report.read_text("utf-8")
    assert "fitted on under 300 people" in report.read_text("utf-8")


@pytest.mark.slow
def test_tradeoff_prints_a_row_for_each_point(cli, files):
    options = "--attribute", "gender", "--schemes", "noise", "--noise-cosines", "0.5"
    printed = cli.text("tradeoff", *files, *options)
    assert "Cosine-sensitive noise, cosine 0.5" in printed
    assert "Negative templates" not in printed


@pytest.mark.slow
def test_a_missing_attribute_is_refused_with_the_choices(cli, files):
    assert "has: gender" in cli.error("audit", *files)
    assert "has: gender" in cli.error("tradeoff", *files)
    assert "smaller block size" in cli.error("tradeoff", *files, "--attribute", "gender")
