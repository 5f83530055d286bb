#!/bin/sh
# Install Pango, which PDFs need, and HarfBuzz's subsetter, which makes them faster. Takes the Python to ask.
set -eu
python=$1

found() { "$python" "${0%/*}/find_pango.py" >/dev/null 2>&1; }
works() { found || [ $? = 3 ]; }
has() { command -v "$1" >/dev/null 2>&1; }
allowed() { [ -z "$sudo" ] || sudo -n true 2>/dev/null; }

found && exit 0
lacking=$?

sudo="sudo "
[ "$(id -u)" = 0 ] && sudo=""

# Only the subsetter is lacking, so nothing here may stop the build.
if [ "$lacking" = 3 ]; then
    if has apt-get; then
        line="${sudo}apt-get update && ${sudo}apt-get install -y libharfbuzz-subset0"
    elif has apk; then
        line="${sudo}apk add harfbuzz-subset"
    else
        exit 0
    fi
    allowed && echo "Installing HarfBuzz's subsetter: $line" && sh -c "$line" && exit 0
    printf 'PDFs are made faster with the subsetter of HarfBuzz:\n    %s\n' "$line" >&2
    exit 0
fi

if has apt-get; then
    line="${sudo}apt-get update && ${sudo}apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
elif has dnf; then
    line="${sudo}dnf install -y pango"
elif has pacman; then
    line="${sudo}pacman -S --noconfirm pango"
elif has zypper; then
    line="${sudo}zypper install -y pango"
elif has apk; then
    line="${sudo}apk add pango harfbuzz-subset"
elif has brew; then
    line="brew install pango"
    sudo=""
else
    echo "PDFs need the Pango library. Install it with your package manager, then run make again." >&2
    exit 2
fi

if allowed; then
    echo "Installing Pango: $line"
    sh -c "$line" && works && exit 0
fi
printf 'PDFs need the Pango library. Run this, then make again:\n    %s\n' "$line" >&2
exit 2
