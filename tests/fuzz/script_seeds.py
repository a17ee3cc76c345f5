SEEDS = [
    "# it's {a}\nx={a}; echo \"{a} $(ls '{b:c.d}')\" `ls {a}` $'\\'{a}' {{a}} ${a} \\\n  $((1 + (2)))",
    "cat <<A <<-'B'\n{a} $(echo {a})\nA\n\t{a} {{a}}\n\tB\ncat <<< {a}",
    "echo $(({a} << 1))",
    'A="b $C ${D:-e}" F=`g` run --x=$(pwd)/y && z | w; (v)',
    'if exist "{a}" (\r\n  a.bat {a} ^\r\n  ^" b\r\n) else (c || d)',
    'rem (\r\n:label\r\ne 2>&1 | f "|"\r\nif errorlevel 1 g',
    '<# {a} #> $x={a}; {a}/run -D{a}.whl `\n \'it\'\'s $x {a}\' "{a} $(ls {a}) "" `"" # {a}',
    "@'\n{a} {{a}}\n'@\n@\"\n{a} $(ls '{a}')\n\"@",
    "$A:${B}:$$C:${:$1",
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_bytes(seed.encode())
