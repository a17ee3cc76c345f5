"""Small stacks of wheels to publish, and what real installers make of an index."""

import json
import os
import sys
import urllib.error
import urllib.request
from html.parser import HTMLParser
from pathlib import Path

from support.programs import run, wheelyard
from support.wheels import make_wheel

# No setting of this machine may lead an installer to another index.
ISOLATED = {
    **{name: None for name in os.environ if name.startswith(("PIP_", "UV_"))},
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_NO_CONFIG": "1",
    "UV_PYTHON": sys.executable,
    "UV_PYTHON_DOWNLOADS": "never",
}


def pure_wheel(folder, name, version, *requires, content="", tag="py3-none-any", **options):
    files = {f"{name.replace('-', '_')}.py": f"version = {version!r}\n{content}"}
    return make_wheel(folder, files, name, version, tag, requires, **options)


def stack(folder, version, content=""):
    """Two wheels, of which the one that sorts first pins the other."""
    return [
        pure_wheel(folder, "app", version, f"core=={version}", content=content),
        pure_wheel(folder, "core", version, content=content),
    ]


def publish(files, destination, *flags, **options):
    return wheelyard("publish", *files, "--to", destination, *flags, **options)


def statuses(files, destination, *flags, **options):
    result = json.loads(publish(files, destination, "--json", *flags, **options).stdout)
    return [file["status"] for file in result["files"]]


def index(verb, location, *flags, **options):
    return json.loads(wheelyard("index", verb, location, "--json", *flags, **options).stdout)


def url_of(place):
    return place.as_uri() if isinstance(place, Path) else place


def links(place, project=""):
    """Each link's text and attributes on a page of the index; none if there is no such page."""
    found = {}

    class Parser(HTMLParser):
        attributes = None

        def handle_starttag(self, tag, attributes):
            self.attributes = dict(attributes) if tag == "a" else None

        def handle_data(self, text):
            if self.attributes and text.strip():
                found[text] = self.attributes

    try:
        with urllib.request.urlopen(f"{url_of(place)}/{project}/index.html".replace("//index", "/index")) as page:
            Parser().feed(page.read().decode())
    except urllib.error.URLError as error:
        assert getattr(error, "code", None) == 404 or isinstance(error.reason, FileNotFoundError), error
    return found


def versions(place, project):
    return sorted({name.split("-")[1] for name in links(place, project)})


def install(tool, place, target, *requirements, source="--index-url", **options):
    """Installs with pip or uv, and returns the names and versions that arrived."""
    command = ["uv", "pip", "install"] if tool == "uv" else [sys.executable, "-m", "pip", "install"]
    command += ["--no-cache-dir", "--no-compile", "--target", target, source, url_of(place)]
    run(*command, *(["--no-index"] if source == "--find-links" else []), *requirements, env=ISOLATED, **options)
    return sorted(path.name.removesuffix(".dist-info") for path in Path(target).glob("*.dist-info"))


def assert_every_offer_installs(place, scratch):
    for version in versions(place, "app"):
        target = scratch / f"installed-{os.urandom(4).hex()}"
        assert install("uv", place, target, f"app=={version}") == [f"app-{version}", f"core-{version}"]
