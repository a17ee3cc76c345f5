SEEDS = [
    "1!2.3.4rc5.post6.dev7+cu130.a",
    "torch[a,b] (>=2.0,!=2.1.*,~=2.2) ; python_version < '3.12' and (os_name in 'posix' or extra == \"x\")",
    "name @ file:///a/b.whl ; 'a' not in sys_platform",
    "demo_x-1.0+cpu-2b-py2.py3-none-manylinux1_x86_64.any.whl",
    "demo-1.0-2-cp312-abi3-linux_x86_64-sm90.whl",
    '{"default-priorities": {"namespace": ["nvidia"]}, "variants": {"a": {"nvidia": {"sm_arch": ["90_real"]}}}}',
    'a.py,sha256=AAAA,12\r\n"b,""c",,\n',
    "Name: a\r\nVersion: 1\r\nLicense: x\r\n  y\r\nRequires-Dist: Torch[z]>1; os_name == 'nt'\r\n\r\nBody: text",
    "# a\n[console_scripts]\nt = a.b:c [x]\npython3 = a:b\n; c\n[plugins]\nt = any\n",
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_bytes(seed.encode())
