"""HTML, XML, INI and TOML in the forms that other programs and editors write."""

import pytest
from support.programs import wheelyard
from support.stand_ins import Yard, index_wheel, sha256_of
from support.web import Server


@pytest.fixture
def yard(tmp_path):
    return Yard(tmp_path).write('package.core.wheel = "core"')


def locked(yard, **variables):
    yard.wheelyard("lock", env=variables)
    return (yard.folder / "wheelyard.lock").read_text()


@pytest.mark.parametrize("plus", ["&#x2B;", "&#x2b;", "&#043;", "%2B"])
def test_a_link_may_spell_a_character_in_any_way(yard, plus):
    wheel = index_wheel(yard.index, "core", "1.0+cpu")
    link = f"../{wheel.name.replace('+', plus)}#sha256={sha256_of(wheel)}"
    (yard.index / "core/index.html").write_text(f'<a href="{link}">core</a>')
    assert sha256_of(wheel) in locked(yard)


def test_an_indented_pip_conf(yard, tmp_path):
    wheel = index_wheel(tmp_path / "extra", "core", "1.0")
    settings = tmp_path / "pip.conf"
    settings.write_text(f"[global]\n  index-url = {yard.index.as_uri()}\n  extra-index-url = {wheel.parent.as_uri()}\n")
    assert sha256_of(wheel) in locked(yard, PIP_CONFIG_FILE=settings, PIP_INDEX_URL=None)


STACK = '''format = 1
package.a.path = "a"
# A comment ends at the line's end.
# caf\u00e9
matrix.variant = ["""
one\\
two"""]
'''


def plan_of(yard, content, **options):
    (yard.folder / "wheelyard.toml").write_bytes(content)
    return yard.wheelyard("plan", "--json", **options)


@pytest.mark.parametrize("marks", [0, 1, 2])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_byte_order_marks_and_line_endings_change_nothing(yard, marks, ending):
    (yard.folder / "a").mkdir()
    (yard.folder / "a/setup.py").touch()
    clean = plan_of(yard, STACK.encode()).stdout
    assert "onetwo" in clean
    saved = ("\ufeff" * marks + STACK.replace("\n", ending)).encode()
    assert plan_of(yard, saved).stdout == clean
    assert "wheelyard.toml:8: " in plan_of(yard, saved + b"fault", code=2).stderr


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("utf-16-be", 1), ("cp1252", 4)])
def test_a_stack_file_in_another_encoding_is_refused(yard, encoding, line):
    message = plan_of(yard, STACK.encode(encoding), code=2).stderr
    assert f"wheelyard.toml:{line}: " in message and "hint: save the file as UTF-8" in message


def test_a_bad_byte_at_the_start_of_a_line_is_reported_on_that_line(yard):
    assert "wheelyard.toml:8: this line is not UTF-8" in plan_of(yard, STACK.encode() + b"\xe9\n", code=2).stderr


def test_a_damaged_listing_is_an_error():
    def answer(request):
        if "list-type" in request.query:
            return 200, "<ListBucketResult><Contents><Key>a-1-py3-none-any.whl</Contents></ListBucketResult>"
        if request.method == "PUT":
            return 412, ""
        return 404, "<Error><Code>NoSuchKey</Code></Error>"

    with Server(answer) as server:
        variables = {"AWS_CONFIG_FILE": "/dev/null", "AWS_SHARED_CREDENTIALS_FILE": "/dev/null"}
        result = wheelyard("index", "rebuild", "s3://bucket/x", "--endpoint", server.url, env=variables, code=1)
    assert "the listing of s3://bucket/x" in result.stderr and "is not valid XML: line 1" in result.stderr
