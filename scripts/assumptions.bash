# What the scripts that check a plugin's assumptions on hardware share. Each sets `transport`,
# `folder` and `size`, defines usage(), calls begin "$@", and ends with exit $status.
# shellcheck shell=bash disable=SC2154,SC2034

# begin [-o DIR] [-b SIZE] COMMAND..., where COMMAND starts meshbw.
begin() {
    local option
    while getopts o:b: option; do
        case $option in
        o) folder=$OPTARG ;;
        b) size=$OPTARG ;;
        *) usage ;;
        esac
    done
    shift $((OPTIND - 1))
    (($#)) || usage
    mkdir -- "$folder" || exit 2
    folder=$(realpath -- "$folder")
    meshbw=("$@")
    status=0
}

report() {
    printf '%-10s %-12s %s\n' "$@"
    [[ $1 != FAILED ]] || status=1
}

# judge STATUS NAME WHAT FILE, where FILE tells why STATUS is not 0.
judge() {
    if (($1 == 0)); then
        report confirmed "$2" "$3"
    else
        report FAILED "$2" "$3: see $folder/$4"
    fi
}

# passes NAME OPTIONS...
passes() {
    "${meshbw[@]}" --transport "$transport" -b "$size" -o "$folder/$1" "${@:2}" &>"$folder/$1.log"
}

# check NAME WHAT OPTIONS...
check() {
    passes "$1" "${@:3}"
    judge $? "$1" "$2" "$1.log"
}

# any_cell NAME CONDITION, in awk, on test, path, value, status and hops.
any_cell() {
    awk -F, "NR > 1 {
        test = \$1; path = \$9; value = \$11; status = \$14
        hops = match(\$0, /[0-9]+ hop/) ? substr(\$0, RSTART) + 0 : 0
        found += $2
    } END { exit !found }" "$folder/$1/cells.csv" 2>/dev/null
}
