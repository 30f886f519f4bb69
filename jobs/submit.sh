#!/bin/sh
# spark-submit, with the settings in conf/cluster.properties on top of the site's own:
#
#     jobs/submit.sh --master spark://master:7077 jobs/score.py INPUT -o OUT
#
# A job with --device cuda gets those in conf/gpu.properties too.
# --properties-file would replace spark-defaults.conf, and with it the site's authentication and
# encryption. Your own --conf options come later on the command line, so they win.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
files=cluster
case " $* " in *" --device cuda "* | *" --device=cuda "*) files="gpu cluster" ;; esac
for file in $files; do
    while read -r key value || [ -n "$key" ]; do
        case $key in "" | "#"*) continue ;; esac
        case $value in dist/* | .venv/*) value=$checkout/$value ;; esac
        set -- --conf "$key=$value" "$@"
    done < "$checkout/conf/$file.properties"
done
exec spark-submit "$@"
