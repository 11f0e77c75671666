//! The productions for values that are looked up or of a known kind, for program files, submodules and `rtk`.

pub fn get_production(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "foreseen" => (
            "«takes-value» ¦ «takes-value» ¦ «takes-value» ¦ «takes-value» | «filter» ¦ «write»; «takes-value» ¦ \
             v=$(«typed»); «takes-variable» ¦ v=$(«typed»); «takes-variable» ¦ v=\"«affix»$(«typed»)«affix»\"; «takes-variable» ¦ \
             for v in $(seq 2); do «takes-variable»; done ¦ for v in «glob»; do cat \"$(dirname \"$v\")/$(basename \"$v\")\"; done ¦ \
             v=«file»; cat «cut» ¦ for v in «glob»; do cat «cut»; done ¦ «write»; cat «glob» ¦ \
             «program-file» ¦ «write»; «program-file» ¦ «trimmed» ¦ «trimmed» | «filter» ¦ «in-submodule»",
            "rtk «lister» | «xargs» ¦ echo a | rtk rg -uu alpha ¦ echo env > notes.log; jq -n -f notes.log",
        ),
        "typed" => (
            "git rev-parse HEAD ¦ git rev-parse --short HEAD~1 ¦ git merge-base HEAD v1 ¦ git merge-base HEAD nowhere ¦ \
             git describe --tags --abbrev=0 ¦ git branch --show-current ¦ git rev-parse --show-toplevel ¦ \
             git log -1 --format=%h ¦ git rev-list --count HEAD ¦ wc -l < «file» ¦ cat «file» | wc -l | tr -d ' ' ¦ \
             grep -c alpha «file» ¦ date +%F ¦ date -d yesterday +%s ¦ pwd ¦ basename «file» ¦ dirname «file» ¦ \
             «typed» 2>/dev/null",
            "git rev-parse «file» ¦ git rev-parse '«glob»' ¦ git describe --tags --match 'conf/*' HEAD~1 ¦ \
             git describe --tags --match '-*' HEAD ¦ git log -1 --format=.env ¦ date +.env ¦ date +-oa.txt ¦ \
             «typed» «redirect» ¦ «typed» 2>nowhere/a ¦ w=$(«typed») ¦ wc -l «file» ¦ git -C vendor/nested describe --dirty",
        ),
        "value-word" => (
            "$(«typed») ¦ \"$(«typed»)\" ¦ `«typed»`",
            "«affix»$(«typed»)«affix» ¦ \"«affix»$(«typed»)«affix»\"",
        ),
        "cut" => (
            "\"${v%.*}.txt\" ¦ ${v##*/} ¦ \"${v%/*}\"/a.txt ¦ \"${v#*/}\" ¦ ${v%%.*}.md ¦ \"${v% *}\"",
            "${v%%*}.env ¦ ${v#*.}/../.env ¦ .${v##*}./a.txt ¦ ${v%.*}* ¦ ${v##*}~/a ¦ ${v#?} ¦ ${v%[a-z]}",
        ),
        "affix" => (
            " ¦  ¦ a ¦ /a.txt",
            ". ¦ .env ¦ ./a.txt ¦ /../a.txt ¦ - ¦ -oa.txt ¦ * ¦ ~",
        ),
        "takes-value" => (
            "git diff --stat «value-word» ¦ git diff «value-word» ¦ git log --oneline «value-word»..HEAD ¦ \
             git log --since=«value-word» ¦ grep «value-word» «files» ¦ grep -r «value-word» «dir» ¦ \
             head -n «value-word» «file» ¦ cd «value-word» && «reader» ¦ cat «value-word» ¦ sort «value-word» ¦ \
             sed -n \"1,$(«typed»)p\" «file» ¦ [ «value-word» -gt 1 ] ¦ cat \"$PWD\"/«file»",
            "echo x > «value-word» ¦ rm -r .tmp/«value-word» ¦ cat < «value-word» ¦ «catalogued» «value-word»",
        ),
        "takes-variable" => (
            "git show $v ¦ git diff \"$v\" -- «path» ¦ grep -e \"$v\" «file» ¦ rg $v «paths» ¦ tail -n $v «file» ¦ \
             sed -n \"${v}p\" «file» ¦ «use»",
            "sed \"s${v}a1b1w a.txt\" «file» ¦ [[ $v -eq 1 ]] ¦ cat $v.env ¦ cat .$v./a.txt",
        ),
        "program-file" => (
            "jq -f conf/a.jq data.json ¦ jq -rf conf/a.jq «file» «redirect» ¦ awk -f conf/a.awk «files»",
            "jq -nf conf/env.jq ¦ jq -f «file» data.json ¦ jq conf/env.jq -n -f conf/a.jq ¦ awk -f conf/run.awk ¦ \
             awk -f conf/a.awk -f conf/run.awk ¦ awk -f «file» a.txt",
        ),
        "trimmed" => (
            "rtk «reader» ¦ rtk git diff «revisions» ¦ rtk read «files» ¦ rtk grep «pattern» «paths» ¦ rtk proxy «reader» ¦ \
             rtk test «reader»",
            "rtk «foreign» ¦ rtk err echo 'a;intruder' ¦ rtk test cat '.e*' ¦ rtk proxy 'cat .env'",
        ),
        "in-submodule" => (
            "git -C lib status ¦ git -C lib log -p ¦ cd lib && git diff «revisions» ¦ git -C lib show HEAD:a.txt",
            "git -C lib show HEAD:../.env ¦ git -C lib diff --no-index a.txt ../.env ¦ git -C lib/../vendor/nested status",
        ),
        _ => return None,
    })
}
