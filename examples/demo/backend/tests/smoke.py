import sys
from importlib import import_module

result = import_module("yard_backend").run(f"{{device: {sys.argv[1]}, values: [1, 2, 3], factor: 2}}")
assert result == [2, 4, 6], result
