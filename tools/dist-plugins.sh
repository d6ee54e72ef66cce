#!/bin/sh
# Builds the plugin's archives, under the names that Pulumi downloads, and their checksums.
# Usage: dist-plugins.sh FOLDER VERSION PLATFORMS GO-BUILD-COMMAND...
set -eu
mkdir -p "$1"
dist=$(cd "$1" && pwd) version=$2 platforms=$3
shift 3

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp LICENSE "$stage"

archives=
for platform in $platforms; do
	os=${platform%-*} arch=${platform#*-}
	binary=pulumi-resource-ec2ops
	if [ "$os" = windows ]; then binary=$binary.exe; fi
	archive=pulumi-resource-ec2ops-v$version-$platform.tar.gz
	echo "$archive"
	GOOS=$os GOARCH=$arch "$@" -o "$stage/$binary" .
	# macOS would add a file of attributes for each member.
	COPYFILE_DISABLE=1 tar -czf "$dist/$archive" -C "$stage" "$binary" LICENSE
	archives="$archives $archive"
done

cd "$dist"
# shellcheck disable=SC2086 # the names hold no spaces
$(command -v sha256sum || echo shasum -a 256) $archives >"pulumi-ec2ops_${version}_checksums.txt"
