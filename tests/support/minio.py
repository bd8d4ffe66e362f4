"""A real S3 server on loopback, and AWS's own Python client to look into it."""
import contextlib
import socket
import subprocess
import urllib.request

import botocore.config
import botocore.session

from support.aws import BUCKET, environment_for, private_network
from support.programs import conda_folder, wait_until

KEY_ID, SECRET = "countertop", "not/a+real=secret"


class Minio:
    """A context manager for a server that has BUCKET, and keeps it in `folder`."""

    def __init__(self, folder):
        self.folder, self.program = folder, conda_folder("minio-server") / "bin/minio"

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(private_network())
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.address = f"127.0.0.1:{free.getsockname()[1]}"
            stack.callback(self.stop)
            self.start()
            self.client = botocore.session.Session().create_client(
                "s3", "us-east-1", endpoint_url=f"http://{self.address}", aws_access_key_id=KEY_ID,
                aws_secret_access_key=SECRET, config=botocore.config.Config(proxies={}))
            self.client.create_bucket(Bucket=BUCKET)
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self.stack.close()

    def start(self):
        self.server = subprocess.Popen(
            [self.program, "server", "--quiet", "--address", self.address, self.folder],
            env={"HOME": self.folder.parent, "MINIO_ROOT_USER": KEY_ID,
                 "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off",
                 "MINIO_CALLHOME_ENABLE": "off"})
        wait_until(self.is_ready, 120)

    def is_ready(self):
        assert self.server.poll() is None, "MinIO did not start"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError):
            return direct.open(f"http://{self.address}/minio/health/cluster").status == 200

    def stop(self):
        self.server.kill()
        self.server.wait()

    def environment(self, **changes):
        return environment_for(f"http://{self.address}", **{
            "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, **changes})

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def read(self, key):
        return self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()
