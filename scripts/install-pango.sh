#!/bin/sh
# Install Pango, which PDFs need, unless WeasyPrint already finds it. Takes the Python to ask.
set -eu
python=$1

works() { "$python" -c 'import weasyprint' >/dev/null 2>&1; }
has() { command -v "$1" >/dev/null 2>&1; }

works && exit 0

sudo="sudo "
[ "$(id -u)" = 0 ] && sudo=""
if has apt-get; then
    line="${sudo}apt-get update && ${sudo}apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
elif has dnf; then
    line="${sudo}dnf install -y pango"
elif has pacman; then
    line="${sudo}pacman -S --noconfirm pango"
elif has zypper; then
    line="${sudo}zypper install -y pango"
elif has apk; then
    line="${sudo}apk add pango"
elif has brew; then
    line="brew install pango"
    sudo=""
else
    echo "PDFs need the Pango library. Install it with your package manager, then run make again." >&2
    exit 2
fi

if [ -z "$sudo" ] || sudo -n true 2>/dev/null; then
    echo "Installing Pango: $line"
    sh -c "$line" && works && exit 0
fi
printf 'PDFs need the Pango library. Run this, then make again:\n    %s\n' "$line" >&2
exit 2
