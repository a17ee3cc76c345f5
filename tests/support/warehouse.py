"""A stand-in for PyPI. It judges an upload with the libraries that PyPI's server, Warehouse, calls.

Warehouse is not packaged, so the rules that are its own are written here again. Its refusals come from Pyramid, which
pins an old setuptools. Here they come from WebOb, on which Pyramid is built, in the same three forms.
"""

import base64
import configparser
import email.utils
import hashlib
import io
import json
import posixpath
import re
import struct
import tarfile
import zipfile

import email_validator
import readme_renderer.markdown
import readme_renderer.rst
import rfc3986
import trove_classifiers
import twine.commands.upload
import twine.exceptions
import webob
import webob.exc
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from requests import HTTPError

from packaging import metadata as core
from support.web import Server

TOKEN = {"PYPI_TOKEN": "made-up-token"}
# A macaroon with the condition that ties it to a trusted publisher
MINTED = "pypi-" + base64.urlsafe_b64encode(b'\2\1\x08pypi.org\0\2\x0d[4,"made-up"]\0').decode().rstrip("=")
FORM_NAMES = {"platform": "platforms", "supported_platform": "supported_platforms", "license_file": "license_files"}
PLATFORM = re.compile(
    r"any|win32|win_(amd64|arm64)|linux_armv[67]l|macosx_(10_\d+|1[1-5]_0|26_0)_\w+"
    r"|(manylinux(1|2010|2014)|(many|musl)linux_\d+_\d+)_(x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64)"
)


def require(condition, reason):
    if not condition:
        raise ValueError(reason)


def metadata_of(form):
    raw = {}
    for name, values in form.items():
        key = FORM_NAMES.get(name, name)
        if key not in core.RawMetadata.__annotations__ or values == [""] or "UNKNOWN" in values:
            continue
        if key == "project_urls":
            raw[key] = dict([part.strip() for part in value.partition(",")[::2]] for value in values)
            require(len(raw[key]) == len(values), "a label is repeated")
        elif key in core._LIST_FIELDS:
            raw[key] = values
        else:
            require(len(values) == 1, f"{name} is repeated")
            raw[key] = values[0].split(",") if key == "keywords" else values[0]
    return core.Metadata.from_raw(raw)


def check_metadata(metadata):
    require(metadata.metadata_version <= "2.5", "the version of the metadata is too new")
    require(not metadata.version.local, "the version is local")
    require(len(metadata.summary or "") <= 512, "the summary is too long")
    require(not (metadata.license and metadata.license_expression), "there are two kinds of licence")
    require(set(metadata.classifiers or []) <= trove_classifiers.classifiers, "a classifier is not valid")
    for field in filter(None, (metadata.author_email, metadata.maintainer_email)):
        # On Warehouse's Python, parseaddr gives nothing for a list.
        addresses = [address for _, address in email.utils.getaddresses([field])]
        if len(addresses) == 1 and addresses[0]:
            email_validator.validate_email(addresses[0], check_deliverability=False)
    urls = metadata.project_urls or {}
    require(all(0 < len(label) <= 32 for label in urls), "a label is empty or too long")
    web = rfc3986.validators.Validator().allow_schemes("http", "https").require_presence_of("scheme")
    web.check_validity_of("scheme", "host", "port", "path", "query")
    for url in [*urls.values(), *filter(None, (metadata.home_page, metadata.download_url))]:
        web.validate(rfc3986.uri_reference(url).normalize())
    others = map(Requirement, (metadata.provides_dist or []) + (metadata.obsoletes_dist or []))
    require(not any(each.url for each in [*(metadata.requires_dist or []), *others]), "a requirement has a URL")
    kind = (metadata.description_content_type or "text/x-rst").partition(";")[0]
    if metadata.description and kind != "text/plain":
        renderer = readme_renderer.markdown if kind == "text/markdown" else readme_renderer.rst
        require(renderer.render(metadata.description) is not None, "The description failed to render")


def check_wheel(name, content, metadata):
    project, version, _, tags = parse_wheel_filename(name)
    require(version == metadata.version, "the file has another version")
    require(name.startswith(project.replace("-", "_") + "-"), "the file's name is not normalised")
    require(all(PLATFORM.fullmatch(tag.platform) for tag in tags), "a platform tag is not supported")
    archive = zipfile.ZipFile(io.BytesIO(content))
    for member in archive.infolist():
        (flags,) = struct.unpack_from("<H", content, member.header_offset + 6)
        require(not flags & 8 and not member.comment, "a member has a data descriptor or a comment")
    require(content[: len(content) - len(archive.comment)][-22:].startswith(b"PK\5\6"), "there is trailing data")
    folder = "-".join(name.split("-")[:2]) + ".dist-info"
    for needed in ["WHEEL", *(f"licenses/{path}" for path in metadata.license_files or [])]:
        require(f"{folder}/{needed}" in archive.namelist(), f"there is no {folder}/{needed}")
    if f"{folder}/entry_points.txt" in archive.namelist():
        entries = configparser.ConfigParser(delimiters="=")
        entries.optionxform = str
        entries.read_string(archive.read(f"{folder}/entry_points.txt").decode())
        for group in {"console_scripts", "gui_scripts"} & set(entries):
            require(all(re.fullmatch(r"[\w.-]+", script) for script in entries[group]), "a script has a bad name")


def check_sdist(name, content, metadata, others):
    project = canonicalize_name(metadata.name)
    require(name == f"{project.replace('-', '_')}-{metadata.version}.tar.gz", "the file's name is not normalised")
    sdists = [other for other in others if other != name and not other.endswith(".whl")]
    require((project, metadata.version) not in map(parse_sdist_filename, sdists), "Only one sdist may be uploaded")
    require(not zipfile.is_zipfile(io.BytesIO(content)), "it is both a zip and a tar file")
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:gz") as archive:
        names = archive.getnames()
        require(not any(member.issparse() for member in archive), "a member is sparse")
        for member in archive:
            archive.fileobj.seek(member.offset_data - tarfile.BLOCKSIZE + 257)
            require(archive.fileobj.read(5) == b"ustar", "a header is neither POSIX's nor GNU's")
    require(all(posixpath.normpath(path) == path for path in names), "a path is not normalised")
    top = posixpath.commonpath(names)
    for needed in ["PKG-INFO", *(metadata.license_files or [])]:
        require(top and f"{top}/{needed}" in names, f"there is no {top}/{needed}")


def check_attestations(name, content, text, publisher):
    """Without a publisher, the signatures are taken on trust."""
    import pypi_attestations

    file = pypi_attestations.Distribution(name=name, digest=hashlib.sha256(content).hexdigest())
    kinds = []
    for attestation in map(pypi_attestations.Attestation.model_validate_json, map(json.dumps, json.loads(text))):
        if publisher:
            attestation.verify(publisher, file, offline=True)
        statement = json.loads(attestation.envelope.statement)
        require(statement["subject"] == [{"name": name, "digest": {"sha256": file.digest}}], "it attests another file")
        kinds.append(pypi_attestations.AttestationType(statement["predicateType"]))
    require(0 < len(kinds) == len(set(kinds)), "there must be one attestation of each kind")


def refusal(request, reason):
    """The status line is bare, and the body is in the form that the request accepts."""
    error = webob.exc.HTTPBadRequest(reason, body_template="${explanation}\n\n\n${detail}\n\n")
    answer = webob.Request.blank("/", accept=request.headers.get("Accept", "*/*")).get_response(error)
    return 400, answer.body, {"Content-Type": answer.content_type}


class Warehouse(Server):
    def __init__(self, port=0):
        super().__init__(self.answer, port=port)
        self.files = {}
        self.yanked = set()
        self.attested = set()
        self.publisher = None
        self.upload_time = "2099-01-01T00:00:00.000000Z"
        self.destination = f"pypi+{self.url}/legacy/"

    def uploads(self):
        return [request for request in self.requests if request.path == "/legacy/"]

    def identity(self):
        """The variables of a GitHub job with the permission `id-token: write`."""
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/github?x=1",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job-token",
        }

    def send_with_twine(self, *arguments, token=TOKEN["PYPI_TOKEN"]):
        """Whether the upload passes."""
        flags = ["--non-interactive", "--disable-progress-bar", "--config-file=/dev/null", "-u__token__"]
        try:
            twine.commands.upload.main(
                [*flags, "-p", token, f"--repository-url={self.url}/legacy/", *map(str, arguments)]
            )
        except (twine.exceptions.TwineException, HTTPError):
            return False
        return True

    def take(self, request):
        form, parts = {}, request.form()
        for field, _, value in (part for part in parts if not part[1]):
            form.setdefault(field, []).append(value.decode())
        ((name, content),) = ((name, content) for _, name, content in parts if name)
        try:
            require(form["sha256_digest"] == [hashlib.sha256(content).hexdigest()], "the digest is wrong")
            require(self.files.get(name, content) == content, f"File already exists ({name!r})")
            metadata = metadata_of(form)
            check_metadata(metadata)
            if form["filetype"] == ["sdist"]:
                require(form["pyversion"] == ["source"], "an sdist's pyversion must be source")
                check_sdist(name, content, metadata, self.files)
            else:
                check_wheel(name, content, metadata)
            for text in form.get("attestations", []):
                login = base64.b64decode(request.headers["Authorization"].split()[1]).decode()
                require(login in ("__token__:minted", f"__token__:{MINTED}"), "attestations need trusted publishing")
                check_attestations(name, content, text, self.publisher)
                self.attested.add(name)
        except (ValueError, core.ExceptionGroup, configparser.Error, rfc3986.exceptions.ValidationError) as error:
            return refusal(request, str(getattr(error, "exceptions", [error])[0]))
        self.files[name] = content
        return 200, "OK"

    def answer(self, request):
        if request.path == "/legacy/":
            return self.take(request)
        if request.path == "/pypi" and request.query == {":action": "list_classifiers"}:
            return 200, "\n".join(trove_classifiers.sorted_classifiers)
        if request.path == "/_/oidc/audience":
            return 200, '{"audience": "stand-in"}'
        if request.path == "/github" and request.headers["Authorization"] == "bearer job-token":
            return 200, json.dumps({"value": "proof-for-" + request.query["audience"]})
        if request.path == "/_/oidc/mint-token":
            if json.loads(request.body) == {"token": "proof-for-stand-in"}:
                return 200, '{"token": "minted"}'
            errors = [{"code": "invalid-publisher", "description": "no publisher matches"}]
            return 422, json.dumps({"message": "Token request failed", "errors": errors})
        files = [
            {
                "filename": name,
                "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
                "upload-time": self.upload_time,
                "yanked": "a reason" if name in self.yanked else False,
            }
            for name, content in self.files.items()
            if request.path == f"/simple/{name.split('-')[0].replace('_', '-')}/"
        ]
        return (200, json.dumps({"files": files})) if files else (404, "")
