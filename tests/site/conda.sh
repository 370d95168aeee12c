#!/usr/bin/env bash
# The demo under --use-conda, from a bare clone and a Snakemake that has none of our libraries, in
# the setting that users have: a venv on top of conda's base, other packages in the user's site
# directory, and a space in the results path.
# Needs conda on PATH. Packages from bioconda are taken out of the environments, so those tools
# come from PATH; all else, Java included, is built as it is shipped.
set -euo pipefail

site=$(mktemp -d)
git clone --quiet . "$site/clone"
.venv/bin/python -m venv "$site/host"
"$site/host/bin/pip" install --quiet 'snakemake>=9.27,<10'
cd "$site/clone"

for environment in $(grep -l bioconda envs/*.yaml); do
    sed -i -E '/bioconda|- (bbmap|star|fastqc|picard|samtools)=/d' "$environment"
    grep -q = "$environment" || echo "  - zlib" >> "$environment"
done
# Debian names Picard's launcher differently from bioconda.
ln -s "$(command -v PicardCommandLine || command -v picard)" "$site/host/bin/picard"

# It claims to be the pinned version, so that pip would not install the real one.
export PYTHONUSERBASE=$site/user XDG_CACHE_HOME=$site/cache
packages=$PYTHONUSERBASE/lib/python$(cat .python-version)/site-packages
pinned=$(sed -n 's/.*xopen==//p' envs/rnaverdict.yaml)
mkdir -p "$packages/xopen-$pinned.dist-info"
printf 'Metadata-Version: 2.1\nName: xopen\nVersion: %s\n' "$pinned" \
    > "$packages/xopen-$pinned.dist-info/METADATA"
echo 'raise ImportError("this is the xopen of the user")' > "$packages/xopen.py"

set +u
source "$(conda info --base)/bin/activate"
source "$site/host/bin/activate"
set -u
snakemake --use-conda --cores 2 --config engine="${ENGINE:-tools}" out="my results" "$@"
cat "my results/self_test.txt"
rm -rf "$site"
