"""Runs a command beside the stand-in for PyPI, in a new network namespace, and leaves the uploads in a folder.

unshare --net python -m support.beside_warehouse FOLDER COMMAND...
"""

import subprocess
import sys
from pathlib import Path

from support.warehouse import Warehouse


class WarehouseOnFixedPort(Warehouse):
    def server_bind(self):
        self.server_address = ("127.0.0.1", 8080)
        super().server_bind()


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with WarehouseOnFixedPort() as warehouse:
        code = subprocess.run(sys.argv[2:], check=False).returncode
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for name, content in warehouse.files.items():
        Path(sys.argv[1], name).write_bytes(content)
    sys.exit(code)
