"""Where AWS credentials come from, against loopback stand-ins, with each signature confirmed by botocore."""

import json
import os
import re
from urllib.parse import parse_qsl

import botocore.configloader
import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support.programs import wheelyard
from support.web import Server

TEMPORARY = Credentials("temporary-id", "temporary-secret", "session/token+=")
AS_JSON = json.dumps(
    {
        "AccessKeyId": TEMPORARY.access_key,
        "SecretAccessKey": TEMPORARY.secret_key,
        "Token": TEMPORARY.token,
        "Expiration": "2099-01-01T00:00:00Z",
    }
)


def answer(request):
    if request.method == "POST":
        return 200, (
            f"<Credentials><AccessKeyId>{TEMPORARY.access_key}</AccessKeyId><SessionToken>{TEMPORARY.token}</SessionToken>"
            f"<SecretAccessKey>{TEMPORARY.secret_key}</SecretAccessKey><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>"
        )
    if request.path == "/container" and request.headers["Authorization"] == "container-token":
        return 200, AS_JSON
    if request.path == "/latest/api/token" and request.method == "PUT":
        return 200, "metadata-token"
    if request.headers["X-aws-ec2-metadata-token"] == "metadata-token":
        return 200, AS_JSON if request.path.endswith("/builder") else "builder"
    return 404, ""


@pytest.fixture
def aws(tmp_path, monkeypatch):
    with Server(answer) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.url)
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        yield server


def read_bucket(**variables):
    return wheelyard("index", "list", "s3://bucket/a b+c", "-v", env=variables, code=1).stderr


def assert_signed(request, credentials, service="s3", region="us-east-1"):
    names, signature = re.search(r"SignedHeaders=(\S+), Signature=(\w+)", request.headers["Authorization"]).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    copy = AWSRequest(request.method, f"http://{request.headers['Host']}{request.target}", headers, request.body)
    copy.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(credentials, service, region)
    assert signature == signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
    assert f"Credential={credentials.access_key}/" in request.headers["Authorization"]
    assert request.headers["X-Amz-Security-Token"] == credentials.token


def test_variables_with_a_session_token(aws):
    message = read_bucket(
        AWS_ACCESS_KEY_ID=TEMPORARY.access_key,
        AWS_SECRET_ACCESS_KEY=TEMPORARY.secret_key,
        AWS_SESSION_TOKEN=TEMPORARY.token,
        AWS_REGION="eu-north-1",
    )
    assert_signed(aws.requests[-1], TEMPORARY, region="eu-north-1")
    assert aws.requests[-1].target == "/bucket/a%20b%2Bc/_wheelyard/state.json"
    assert "there is no wheelyard index" in message


def test_web_identity(aws, tmp_path):
    (tmp_path / "token").write_text("proof.of+identity\n")
    read_bucket(AWS_WEB_IDENTITY_TOKEN_FILE=tmp_path / "token", AWS_ROLE_ARN="arn:aws:iam::1:role/ci")
    exchange, read = aws.requests
    assert dict(parse_qsl(exchange.body.decode())) == {
        "Action": "AssumeRoleWithWebIdentity",
        "Version": "2011-06-15",
        "RoleArn": "arn:aws:iam::1:role/ci",
        "RoleSessionName": "wheelyard",
        "WebIdentityToken": "proof.of+identity",
    }
    assert_signed(read, TEMPORARY)


def test_a_profile_that_assumes_a_role(aws, tmp_path):
    (tmp_path / "config").write_text(
        "[default]\naws_access_key_id = base-id\naws_secret_access_key = base-secret\n"
        "[profile ci]\ns3 =\n  region = nested\nrole_arn = arn:aws:iam::1:role/ci\n"
        "source_profile = default\nregion = us-west-2\n"
    )
    read_bucket(AWS_PROFILE="ci")
    assert_signed(aws.requests[0], Credentials("base-id", "base-secret"), "sts", "us-west-2")
    assert_signed(aws.requests[1], TEMPORARY, region="us-west-2")
    assert "no AWS profile 'typo'" in read_bucket(AWS_PROFILE="typo")


def test_settings_are_read_as_botocore_reads_them(aws, tmp_path):
    (tmp_path / "config").write_text(
        "[DEFAULT]\nregion: eu-west-3\n"
        "[default]\n  AWS_Access_Key_Id = id\n  aws_secret_access_key = a=b\n  services = local\n"
        f"  endpoint_url = {aws.url}/profile\n"
        f"[services local]\n  s3 =\n    # nested\n    endpoint_url = {aws.url}/nested\n"
    )
    profile = botocore.configloader.load_config(tmp_path / "config")["profiles"]["default"]
    read_bucket(AWS_ENDPOINT_URL=None)
    credentials = Credentials(profile["aws_access_key_id"], profile["aws_secret_access_key"])
    assert_signed(aws.requests[-1], credentials, region=profile["region"])
    assert aws.requests[-1].path.startswith("/nested/bucket/")


def test_a_damaged_answer_of_sts_is_an_error_that_shows_no_secret(aws, tmp_path):
    aws.handle = lambda request: (200, answer(request)[1].removesuffix("</Credentials>"))
    (tmp_path / "token").write_text("proof")
    message = read_bucket(AWS_WEB_IDENTITY_TOKEN_FILE=tmp_path / "token", AWS_ROLE_ARN="arn:aws:iam::1:role/ci")
    assert "is not valid XML" in message and "temporary" not in message


def test_a_credential_process(aws, tmp_path):
    (tmp_path / "answer").write_text(AS_JSON.replace('"Token"', '"SessionToken"'))
    (tmp_path / "config").write_text(f"[default]\ncredential_process = cat {tmp_path}/answer\n")
    read_bucket()
    assert_signed(aws.requests[-1], TEMPORARY)
    (tmp_path / "answer").write_text(AS_JSON[:70])
    message = read_bucket()
    assert "did not give JSON" in message and "temporary" not in message


def test_the_container_and_the_instance(aws):
    read_bucket(
        AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{aws.url}/container", AWS_CONTAINER_AUTHORIZATION_TOKEN="container-token"
    )
    assert_signed(aws.requests.pop(), TEMPORARY)
    read_bucket(AWS_EC2_METADATA_DISABLED="false")
    assert_signed(aws.requests.pop(), TEMPORARY)
    read_bucket()
    assert aws.requests.pop().headers["Authorization"] is None


def test_the_region_is_corrected_but_no_redirect_is_followed(aws):
    with Server(answer) as elsewhere:
        aws.handle = lambda request: (301, "", {"x-amz-bucket-region": "ap-south-1", "Location": elsewhere.url})
        assert "301" in read_bucket(AWS_ACCESS_KEY_ID="id", AWS_SECRET_ACCESS_KEY="secret")
    assert_signed(aws.requests[-1], Credentials("id", "secret"), region="ap-south-1")
    assert not elsewhere.requests
