"""Attestations, with a stand-in for the signer. tests/real verifies one that Sigstore has signed."""

import json

import pytest
from pypi_attestations import _cli as real_signer
from support.indexes import publish, pure_wheel, statuses
from support.programs import ROOT
from support.sdists import make_sdist, sdist_package, signer_variables
from support.signer_stand_in import attest
from support.stacks import Stack, write
from support.warehouse import MINTED, TOKEN, Warehouse
from support.workflows import generate

PROVENANCE = "https://slsa.dev/provenance/v1"


@pytest.fixture
def warehouse():
    with Warehouse() as server:
        yield server


@pytest.fixture
def job(tmp_path, warehouse):
    return warehouse.identity() | signer_variables(tmp_path / "signer")


@pytest.fixture
def files(tmp_path):
    return [pure_wheel(tmp_path / "dist", "demo", "1"), make_sdist(tmp_path / "dist", "demo", "1")]


def signed(job):
    """The files of each call of the signer. The real one must understand the call too."""
    lines = job["SIGNER_LOG"].read_text().splitlines() if job["SIGNER_LOG"].exists() else []
    return [[path.name for path in real_signer._parser().parse_args(json.loads(line)).files] for line in lines]


def test_the_form_is_the_one_twine_sends(warehouse, files, job):
    wheel = files[0]
    attestations = [attest(wheel), attest(wheel, PROVENANCE, "slsa")]
    publish([wheel], warehouse.destination, env=job)
    assert warehouse.send_with_twine("--attestations", wheel, *attestations, token=MINTED)
    ours, theirs = (
        sorted(part for part in request.form() if part[0] not in ("blake2_256_digest", "comment"))
        for request in warehouse.uploads()
    )
    assert ours == theirs and ours[1][0] == "attestations" and not signed(job)


def test_all_is_signed_before_the_first_upload_and_a_rerun_signs_the_rest(warehouse, files, job):
    wheel, sdist = files
    command = (files, warehouse.destination, "--attestations")
    publish(*command, "--dry-run", env=job)
    assert not signed(job)
    assert "the log is down" in publish(*command, env=job | {"SIGNER_FAILS_AT": ".tar.gz"}, code=1).stderr
    assert not warehouse.uploads()

    warehouse.handle = lambda request: (400, "not now") if b"sdist" in request.body else warehouse.answer(request)
    publish(*command, env=job, code=1)
    warehouse.handle = warehouse.answer
    assert statuses(*command, env=job) == ["present", "added"]
    assert warehouse.attested == {wheel.name, sdist.name}
    assert signed(job)[1:] == [[wheel.name, sdist.name], [sdist.name]]
    assert not list(wheel.parent.glob("*.attestation"))


def test_attestations_may_be_named_and_only_the_missing_are_made(tmp_path, warehouse, files, job):
    wheel, sdist = files
    elsewhere = attest(wheel).rename(tmp_path / f"{wheel.name}.publish.attestation")
    beside = attest(sdist, PROVENANCE, "slsa")
    assert "belongs to none" in publish([sdist, elsewhere], warehouse.destination, env=job, code=2).stderr
    publish([*files, elsewhere, beside], warehouse.destination, "--attestations", env=job)
    assert signed(job) == [[sdist.name]]
    sent = [value for request in warehouse.uploads() for name, _, value in request.form() if name == "attestations"]
    assert [len(json.loads(value)) for value in sent] == [1, 2]

    assert "attestations are left out" in publish([*files, beside], tmp_path / "site").stderr
    assert "only for pypi" in publish(files, tmp_path / "site", "--attestations", code=2).stderr


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda sdist: (attest(sdist), make_sdist(sdist.parent, "demo", "1", "more")), "made for other bytes"),
        (lambda sdist: attest(sdist, subject="demo-2.tar.gz"), "about the file 'demo-2.tar.gz'"),
        (lambda sdist: (attest(sdist), attest(sdist, label="second")), "the second of its kind"),
        (lambda sdist: attest(sdist, "https://example.org/kind"), "unknown kind"),
        (lambda sdist: write(sdist.with_name(sdist.name + ".a.attestation"), '{"version": 1}'), "not an attestation"),
    ],
    ids=range(5),
)
def test_an_attestation_that_pypi_refuses_holds_back_all_files(warehouse, files, job, spoil, fault):
    spoil(files[1])
    assert fault in publish(files, warehouse.destination, env=job, code=1).stderr
    assert not warehouse.uploads()
    assert not warehouse.send_with_twine("--attestations", *files[1].parent.glob("*.tar.gz*"), token=MINTED)


def test_with_a_users_token_the_attestations_beside_the_files_stay_behind(warehouse, files):
    attest(files[1])
    assert "*.attestation files are not sent" in publish(files, warehouse.destination, env=TOKEN).stderr
    assert len(warehouse.uploads()) == 2 and not warehouse.attested


def test_what_signing_needs_is_asked_for_before_any_upload(tmp_path, warehouse, files, job):
    def refusal(env):
        return publish(files, warehouse.destination, "--attestations", env=env, code=1).stderr

    assert "only with trusted publishing" in refusal(job | TOKEN)
    assert "id-token: write" in refusal(job | {"ACTIONS_ID_TOKEN_REQUEST_URL": None})
    assert "trusted publishing failed" in refusal(job | {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "wrong"})
    (pin,) = (line for line in (ROOT / "tools/requirements.txt").read_text().split() if "pypi-attestations" in line)
    assert f"pip install {pin}" in refusal(job | {"PATH": tmp_path / "empty"})
    attest(files[1])
    assert not warehouse.uploads() and not signed(job)

    # As on GitLab, where the job gets the token itself.
    env = signer_variables(tmp_path / "signer") | {"PYPI_TOKEN": MINTED, "SIGSTORE_ID_TOKEN": "made-up"}
    publish(files, warehouse.destination, "--attestations", env=env)
    assert len(warehouse.attested) == 2


def test_a_run_signs_for_all_addresses_before_it_sends_to_any(tmp_path, warehouse, job):
    stack = Stack(tmp_path / "stack")
    sdist_package(stack, "core")
    stack.file(f"""
        matrix.variant = ["a", "b"]
        package.core = {{ path = "core", rename = "core-{{variant}}", build.sdist = true }}
        publish.pypi = {{ to = "{warehouse.destination}?for={{variant}}", attestations = true }}
        """)
    stack.env |= job
    stack.run("--publish", env={"SIGNER_FAILS_AT": "core_b-1.0.tar.gz"}, code=1)
    assert not warehouse.uploads()
    stack.run("--publish", "--stage=publish")
    assert len(warehouse.attested) == 4 and len(signed(job)) == 4
    assert "is for PyPI" in stack.run("--set", "publish.pypi.to=site", code=2).stderr


def test_only_the_publishing_job_gets_the_signer_and_an_identity(tmp_path):
    stack = 'format = 1\npackage.a.path = "."\npublish.pypi = { to = "pypi", attestations = true }'
    workflows = generate(tmp_path, stack)
    jobs = workflows["wheels"]["jobs"] | workflows["wheels-cell"]["jobs"]
    assert [name for name, job in jobs.items() if "id-token" in job["permissions"]] == ["publish-pypi"]
    assert [name for name, job in jobs.items() if "pypi-attestations==" in str(job)] == ["publish-pypi"]
