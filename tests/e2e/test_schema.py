"""The stack file's JSON Schema, judged by the jsonschema package and compared with the parser."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomli
from jsonschema import Draft7Validator
from support.programs import ROOT, wheelyard
from support.stacks import write

START = 'format = 1\npackage.a.path = "."\n'
TEXTS = ["", "a", "A_1", "1a", "a b", "a.b", "-a", "{variant}", "3.12", "3.13t", "3.012", "pypy3.11", "pypy3.11t"]
TEXTS += ["win32", "linux_x86_64", "dev", "none", "90m", "1h 30m", "90", "1.5 GiB", "20G", "f" * 64, "f" * 63]
TEXTS += ["/a:/b:ro", "a:b", "0 3 * * 1-5", "0 3 * *"]
OTHERS = ["true", "0", "41", "-1", "1.5", "[]", "[1]", '[["a"]]', "{}", '{ A = "b" }', '{ "a-" = "b" }', "{ A = 1 }"]
# A key of each kind of value that the schema fully describes.
KINDS = [
    *["dated", "commit-label", "build.timeout", "cache.max-size", "build.before", "pin-needs", "env", "fetch.mirrors"],
    *["conda.dependencies", "conda.name", "ci.owner", "local-version", "sdk.sha256", "secrets", "build.mounts"],
    *["ci.schedule", "package.a.python", "provided", "ci.on"],
]


@pytest.fixture(scope="module")
def schema():
    schema = json.loads(wheelyard("schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def parser_accepts(folder, text):
    file = write(folder / "wheelyard.toml", text)
    result = wheelyard("ci", "matrix", "--images", "-f", file, code=None)
    assert result.returncode in (0, 2), result.stderr
    return result.returncode == 0


def test_the_examples_and_the_docs_are_valid(schema):
    texts = [path.read_text() for path in [ROOT / "wheelyard.toml", *ROOT.glob("examples/*/wheelyard.toml")]]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        texts += re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    documents = [each for each in map(tomli.loads, texts) if not {"tool", "build-system"} & set(each)]
    assert len(documents) > 20
    for document in documents:
        schema.validate({"format": 1, "package": {"a": {"path": "."}}} | document)


def test_every_key_of_the_reference_page_has_its_type(schema):
    """The unit tests keep that page equal to the parser's table."""
    values = {"boolean": True, "integer": 1, "table": {}, "list": []}
    rows = re.findall(
        r"^\| `([\w.-]+)`( [¹²])? \| (boolean|integer|table|list|string|duration|size) \|",
        (ROOT / "docs/stack-file.md").read_text(),
        re.MULTILINE,
    )
    assert len(rows) > 150
    for key, place, kind in rows:
        for given, value in values.items():
            document = value
            for part in reversed((("package.a." if place else "") + key).split(".")):
                document = {
                    part: [document] if part == "override" or (part, key[:3]) == ("before", "ci.") else document
                }
            # What the document lacks besides is not the point here.
            faults = [error for error in schema.iter_errors(document) if error.validator != "required"]
            assert (not faults) == (given == kind), f"{key} = {value}"


@pytest.mark.parametrize("key", KINDS)
def test_the_schema_and_the_parser_agree_on_values(schema, tmp_path, key):
    def verdicts(number, value):
        text = f'{START}matrix.python = ["3.12", "3.13t", "pypy3.11"]\n{key} = {value}\n'
        return value, schema.is_valid(tomli.loads(text)), parser_accepts(tmp_path / str(number), text)

    values = [*map(json.dumps, TEXTS), *OTHERS, '["push"]', '"exact"']
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(verdicts, range(len(values)), values))
    assert [result for result in results if result[1] != result[2]] == []
    assert {result[1] for result in results} == {True, False}


@pytest.mark.parametrize(
    "text",
    [
        'package.a.path = "."',
        'format = 2\npackage.a.path = "."',
        "format = 1",
        "format = 1\npackage = {}",
        *(
            START + line
            for line in [
                "bulid = {}",
                'build.imgae = "x"',
                'package.a.tests.gpu.comand = "x"',
                'package.a.git = "u"',
                'package."-b".path = "."',
                'path = "."',
                "enabled = false",
                'matrix.variant = "v"\nvariant.v.needs = "a"',
                'matrix.platform = "linux_x86_64"',
                "matrix.python = [3.12]",
                'override = { select = "*" }',
                'override = [{ selct = "*" }]',
                'override = [{ channel = "weekly" }]',
                'image.b.context = "."',
                "publish.p.keep = 3",
                'publish.p = { to = "x", when.brnch = "main" }',
                'ci.inputs.x.description = "x"',
                'ci.after = [{ run = "x", before-checkout = true }]',
            ]
        ),
    ],
)
def test_both_refuse_a_file_of_the_wrong_shape(schema, tmp_path, text):
    assert not schema.is_valid(tomli.loads(text))
    assert not parser_accepts(tmp_path, text)
