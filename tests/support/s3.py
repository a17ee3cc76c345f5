"""A real S3 server, SeaweedFS, and proxies in front of it."""

import contextlib
import json
import os
import subprocess

import botocore.config
import botocore.exceptions
import botocore.session

from support.programs import conda_environment
from support.web import Request, Server, forward, free_ports, wait_until

BUCKET = "wheels"
KEY_ID = "made-up-id"
SECRET = "made-up/secret+key"


class S3:
    def __init__(self, port, process):
        self.port = port
        self.process = process
        self.url = f"http://127.0.0.1:{port}"
        self.client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.url,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=botocore.config.Config(retries={"total_max_attempts": 1}, defaults_mode="legacy"),
        )

    def variables(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def keys(self, location):
        prefix = prefix_of(location)
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return sorted(item["Key"][len(prefix) :] for page in pages for item in page.get("Contents", []))

    def proxy(self, intercept=lambda request, send: send()):
        """`intercept(request, send)` gives the answer; `send()` asks the real server."""
        return Server(lambda request: intercept(request, lambda: forward(request, self.port)))

    def website(self):
        """The bucket as S3's website endpoint serves it: "/" means "/index.html", and "+" means a space."""

        def handle(request):
            target = request.target.replace("+", "%20") + ("index.html" if request.target.endswith("/") else "")
            headers = {name: value for name, value in request.headers.items() if name.lower() == "range"}
            return forward(Request(request.method, f"/{BUCKET}{target}", headers, b""), self.port)

        return Server(handle)


def prefix_of(location):
    return location.removeprefix(f"s3://{BUCKET}/") + "/"


@contextlib.contextmanager
def seaweedfs(folder):
    """Anybody may read its bucket; only the made-up key may write."""
    identities = [
        {"name": "anonymous", "actions": ["Read", "List"]},
        {
            "name": "tests",
            "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        },
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    flags = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(flags))
    command = [conda_environment("seaweedfs", "seaweedfs") / "bin/weed", "server", "-ip=127.0.0.1", f"-dir={folder}"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false", "-volume.max=32"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.minFreeSpace=0"]
    command += [f"{flag}={port}" for flag, port in zip(flags, ports)]
    with open(folder / "log", "w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process:
        try:
            s3 = S3(ports[0], process)

            def takes_writes():
                with contextlib.suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                    if not s3.client.list_buckets()["Buckets"]:
                        s3.client.create_bucket(Bucket=BUCKET)
                    return s3.client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready" * 1000)

            wait_until(takes_writes, process)
            yield s3
        finally:
            process.kill()
