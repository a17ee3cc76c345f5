# shellcheck shell=sh
# Gives a step the Rust that its set-up has installed for root. $0 is the step's home folder. $1 is its user and group,
# or empty if it runs as root.
[ -d /root/.cargo/bin ] || exit 0
set -e
for name in .cargo .rustup; do
  [ -d "/root/$name" ] || continue
  [ -e "$0/$name" ] || ln -sfn "/root/$name" "$0/$name"
  [ -n "$1" ] || continue
  chmod a+x /root
  # Only what cargo and rustup write to: a new owner makes the engine copy a file out of the image.
  find "/root/$name" \( -type d -o -name '.*' -o -name settings.toml -o -name components -o -name 'multirust-*' \) \
    -exec chown -h "$1" {} +
done
