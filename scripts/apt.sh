# Sourced by the other scripts.

is_debian() {
  grep -qsE '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

apt_install() {
  sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  echo "Installing: $*"
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
}
