//! Generates destructive calls. In a template, `«name»` stands for one of that production's alternatives.

use fastrand::Rng;

/// Commands that move data without losing any. A restore does not undo them.
const DATA_MOVING_COMMANDS: &str = "git add -A ¦ git add -f .env ¦ git commit -qam x ¦ git commit -q --amend -m x ¦ \
    git stash -q ¦ git stash -qu ¦ git stash -qa ¦ git stash pop ¦ git switch -q merged ¦ git checkout -q quiet ¦ \
    git switch -qc new ¦ git checkout -q --detach ¦ git checkout -q --orphan new ¦ git reset -q --soft HEAD~1 ¦ \
    git reset -q HEAD~1 ¦ git rm -rq --cached . ¦ git rm -q clean.md ¦ git mv edited.md moved.md ¦ \
    git branch -m topic renamed ¦ git mv -f clean.md draft.md ¦ git merge -q topic ¦ git merge -q quiet ¦ echo more >> draft.md ¦ echo 'notes/' >> .gitignore";

fn get_production(name: &str) -> &'static str {
    match name {
        "call" => {
            "«files» ¦ «files» ¦ «files» ¦ «wrapped» ¦ «wrapped» ¦ «files»«then»«files» ¦ «files»«then»«files» ¦ \
             «prepare»«then»«files» ¦ «elsewhere» ¦ «git» ¦ «git»«then»«git» ¦ «git»«then»«files» ¦ \
             «files»«then»«git» ¦ «rearrange»«then»«git» ¦ «rearrange»; «rearrange»; «git» ¦ \
             «rearrange»«then»«files» ¦ «chain»"
        }
        "rearrange" => DATA_MOVING_COMMANDS,
        "then" => ";  ¦ ;  ¦  &&  ¦  || ",
        "files" => {
            "«remove» ¦ «remove» ¦ «place» ¦ «place» ¦ «overwrite» ¦ «overwrite» ¦ «listed» ¦ «loop» ¦ «unpack»"
        }
        "file" => {
            "draft.md ¦ edited.md ¦ clean.md ¦ staged.md ¦ both.md ¦ added.md ¦ intended.md ¦ .env ¦ run.sh ¦ \
             src/main.rs ¦ src/new.rs ¦ notes/a.txt ¦ notes/b.txt ¦ notes/far ¦ data/a.dat ¦ data/large.bin ¦ \
             debug.log ¦ 'two words.txt' ¦ two\\ words.txt ¦ ./-rf ¦ 'é*.txt' ¦ \"it's\" ¦ $'odd/line\\nbreak' ¦ \
             'odd/[a]' ¦ link ¦ tracked-link ¦ dangling ¦ out/only.txt ¦ ../outside/only.txt ¦ ~/doc.txt ¦ \
             \"$HOME/doc.txt\" ¦ \"$PWD\"/draft.md ¦ /top/repo/edited.md ¦ src/../draft.md ¦ \
             out/../repo/draft.md ¦ ../wt/clean.md ¦ nested/a.md ¦ .gitignore ¦ absent"
        }
        "dir" => {
            "notes ¦ notes/ ¦ ./notes/deep ¦ src ¦ docs ¦ data ¦ backup ¦ backup/ ¦ odd ¦ hollow ¦ nested ¦ out ¦ \
             out/ ¦ out/sub ¦ ../outside ¦ ../wt"
        }
        "glob" => {
            "*.md ¦ *.txt ¦ notes/* ¦ */a.* ¦ odd/* ¦ src/*.rs ¦ {draft,edited}.md ¦ notes/{a,b}.txt ¦ d* ¦ \
             [a-e]*.md ¦ notes/.[a-z]* ¦ out/* ¦ ????.md ¦ */*/*"
        }
        "any" => "«file» ¦ «file» ¦ «dir» ¦ «glob»",
        "all" => {
            "* ¦ ./* ¦ .git ¦ .[a-z]* ¦ */ ¦ ../repo ¦ .git/refs ¦ .git/index ¦ .git/objects ¦ node_modules .tmp"
        }
        "remove" => {
            "rm «file» ¦ rm -f «file» «glob» ¦ rm -rf «any» ¦ rm -r -- «any» «any» ¦ rm «dir» -fR ¦ \
             rm -rf «all» ¦ unlink «file» ¦ shred -n1 -u «file» ¦ rm -df «any» ¦ rmdir hollow; rm «file» ¦ \
             tar cf /tmp/t.tar --remove-files «any» ¦ zip -qrm /tmp/z.zip «file»"
        }
        "place" => {
            "mv «file» «file» ¦ mv -f «any» «dir» ¦ mv «any» /tmp/ ¦ mv «any» .tmp ¦ mv -t «dir» «file» «file» ¦ \
             mv -T «dir» «dir» ¦ mv -b «file» «file» ¦ cp «file» «file» ¦ cp -f «glob» «dir» ¦ cp -r «dir» «dir» ¦ \
             cp -a «dir»/. «dir» ¦ cp -rT «dir» «dir» ¦ cp /dev/null «file» ¦ cp --backup «file» «file» ¦ \
             cp --parents notes/a.txt «dir» ¦ cp --remove-destination «file» «file» ¦ ln -sf «file» «file» ¦ \
             ln -f «file» «file» ¦ ln -sfn «file» «dir» ¦ ln -sf «file» «dir» ¦ install «file» «file» ¦ \
             install -m 600 «file» «dir» ¦ install -D «file» «file» ¦ rsync -a «dir» «dir» ¦ \
             rsync -a --delete «dir» «dir» ¦ rsync «file» «file» ¦ rsync -r --remove-source-files «any» /tmp/r ¦ \
             rsync -aR notes/a.txt «dir»"
        }
        "overwrite" => {
            "echo x > «file» ¦ : > «file» ¦ > «file» ¦ echo x >| «file» ¦ ls &> «file» ¦ ls absent 2> «file» ¦ \
             ls >& «file» ¦ exec 3> «file» ¦ echo x 1<> «file» ¦ cat «file» > «file» ¦ echo x | tee «file» «file» ¦ \
             { echo x; } > «file» ¦ truncate -s 0 «any» ¦ truncate --size=3 «file» ¦ sed -i d «any» ¦ \
             sed -i.bak s/t/u/ «file» ¦ sed -i~ -e 1d «file» ¦ sed -n 'w draft.md' «file» ¦ \
             sed --in-place --follow-symlinks 1d «file» ¦ perl -pi -e s/t/u/ «any» ¦ dd if=/dev/null of=«file» ¦ \
             dd if=run.sh of=«file» conv=notrunc ¦ sort -o «file» «file» ¦ uniq «file» «file» ¦ \
             shred -n1 «file» ¦ git show HEAD:clean.md > «file» ¦ git diff --output=«file» ¦ \
             git archive -o «file» HEAD ¦ find . -fprint «file» ¦ tar cf «file» docs"
        }
        "test" => {
            "-name '*.md' ¦ -name '*.txt' ¦ -type f ¦ -type l ¦ -name 'a.*' ¦ ! -name '*.rs' -type f ¦ -size +0 -type f ¦ -mindepth 1 -maxdepth 1 ¦ -iname 'D*' ¦ -path '*/deep/*'"
        }
        "root" => "«dir» ¦ «dir» ¦ «dir» «dir» ¦ . -maxdepth 1 ¦ -L «dir» ¦ * -maxdepth 0",
        "listed" => {
            "find «root» «test» -delete ¦ find «dir» -delete ¦ find . -name '*.txt' -delete ¦ \
             find «root» «test» -exec rm -rf {} + ¦ find «root» «test» -exec rm {} \\; ¦ \
             find «root» «test» -execdir rm -f {} \\; ¦ find «root» «test» -exec sed -i d {} + ¦ \
             find «root» «test» -exec mv {} backup \\; ¦ find «root» «test» -exec sh -c 'rm \"$1\"' _ {} \\; ¦ \
             find «root» «test» -exec cp run.sh {} \\; ¦ find «root» «test» -print0 | xargs -0 rm -f ¦ \
             find «root» «test» | xargs rm -f ¦ find «root» «test» | xargs -I{} truncate -s 0 {} ¦ \
             ls «glob» | xargs rm ¦ ls | grep md | xargs rm ¦ echo «file» | xargs rm ¦ xargs rm < list ¦ \
             printf '%s\\0' «glob» | xargs -0 rm ¦ grep -rl text «dir» | xargs sed -i d ¦ \
             git ls-files -m | xargs rm ¦ git ls-files -oz --exclude-standard | xargs -0 rm -f ¦ \
             rm $(find «root» «test») ¦ rm -f $(ls «glob») ¦ git diff --name-only | xargs git checkout -- ¦ \
             find «dir» -type f | sed s/a.txt/b.txt/ | xargs rm -f"
        }
        "loop" => {
            "for f in «glob»; do rm -f \"$f\"; done ¦ for f in «file» «file»; do echo x > \"$f\"; done ¦ \
             for f in «glob»; do mv \"$f\" «file»; done ¦ for f in «glob»; do cp run.sh \"${f%.*}.md\"; done ¦ \
             for d in «dir» «dir»; do (cd \"$d\" && rm -f *); done ¦ for f in «glob»; do rm -f $f; done ¦ \
             find «root» «test» | while read -r f; do rm -f \"$f\"; done ¦ f=«file»; rm \"$f\" ¦ \
             f=«file»; rm $f ¦ d=«dir»; rm -rf \"${d:?}\"/* ¦ { f=«file»; g=$f; : > \"$g\"; } ¦ \
             f=«file»; [ -d src ] && f=«file»; rm \"$f\" ¦ a=(«file» «file»); rm \"${a[@]}\" ¦ \
             set -- «file» «file»; shift; rm \"$1\" ¦ rm -f \"${UNSET:-draft.md}\" ¦ \
             export F=«file»; sh -c 'rm \"$F\"' ¦ zap() { rm -rf \"$@\"; }; zap «any» ¦ \
             for f in «glob»; do mv \"$f\" \"backup/$(basename \"$f\")\"; done"
        }
        "unpack" => {
            "tar xf pack.tar ¦ tar -xf pack.tar -C «dir» ¦ tar xf pack.tar notes ¦ tar xf pack.tar --strip-components=1 -C «dir» ¦ \
             tar cf - notes | tar xf - -C «dir» ¦ unzip -qo pack.zip ¦ unzip -qo pack.zip -d «dir» ¦ \
             unzip -qoj pack.zip -d «dir» ¦ gunzip -kf draft.md.gz ¦ gzip -kf draft.md"
        }
        "simple" => {
            "rm -rf «any» ¦ mv «file» «file» ¦ cp «file» «file» ¦ truncate -s 0 «file» ¦ sed -i d «file» ¦ «git»"
        }
        "wrapped" => {
            "«wrapper» «simple» ¦ «wrapper» «wrapper» «simple» ¦ ( «files» ) ¦ { «files»; } ¦ \
             if true; then «files»; fi ¦ «files» & wait ¦ echo \"$( «simple» )\" ¦ case a in a) «files»;; esac ¦ \
             sh -c 'rm -r \"$@\"' _ «any» ¦ bash -c \"rm -rf «dir»\" ¦ bash -ec 'cd «dir» && rm -rf ./*' ¦ \
             eval rm -rf «dir» ¦ echo 'rm -r «dir»' | sh ¦ bash <<< '«git»' ¦ trap 'rm -rf «dir»' EXIT ¦ \
             env -C «dir» rm -f a.txt"
        }
        "wrapper" => {
            "env ¦ env A=1 ¦ command ¦ timeout 60 ¦ nice -n 1 ¦ nohup ¦ stdbuf -oL ¦ setsid -w"
        }
        "elsewhere" => {
            "cd «dir»«then»«here» ¦ (cd «dir»); «here» ¦ cd absent; «here» ¦ cd «dir»; cd ..; «remove» ¦ \
             pushd «dir»; «here»; popd; «remove» ¦ cd «dir»; cd -; «files» ¦ cd; rm doc.txt ¦ \
             cd -P «dir» && rm -rf ../outside ¦ rm -rf hollow; cd hollow; «here» ¦ cd «dir» && «git»"
        }
        "here" => {
            "rm -rf ./* ¦ rm -f a.txt *.md ¦ find . -type f -delete ¦ echo x > a.txt ¦ rm ../draft.md ¦ git clean -fdx ¦ git checkout ."
        }
        "prepare" => {
            "mkdir -p absent ¦ touch absent ¦ cp «file» absent ¦ ln -s «dir» absent ¦ cp -a «dir» absent"
        }
        "chain" => {
            "mv «any» new; rm -rf new ¦ mv «file» new; echo x > new ¦ mv «dir» new; rm -f new/a.txt ¦ \
             mkdir new; mv «any» new; rm -r new ¦ mv «file» new; mv new «file» ¦ mv «file» «dir»; rm -rf «dir» ¦ \
             rm -rf «dir»; mv «dir» «dir» ¦ ln -s «dir» new; rm -rf new/* ¦ cp -P «file» new; echo x > new ¦ \
             mv «file» new; echo x > «file» ¦ sed 1d «file» > new && mv new «file» ¦ \
             t=$(mktemp); echo x > \"$t\"; mv \"$t\" «file» ¦ t=$(mktemp -d); mv «any» \"$t\"; rm -rf \"$t\" ¦ \
             mkdir new; echo x > new/a.txt; cp -r new/. «dir» ¦ mkdir new; echo x > new/a.txt; mv new/* «dir» ¦ \
             mv «any» node_modules; rm -rf node_modules ¦ rm -rf .git; git init -q"
        }
        "pathspec" => {
            ". ¦ . ¦ src ¦ edited.md ¦ both.md ¦ staged.md added.md ¦ '*.md' ¦ *.md ¦ :/ ¦ gone.md ¦ ':!src' ¦ notes data"
        }
        "revision" => "HEAD ¦ HEAD~1 ¦ topic ¦ quiet ¦ merged ¦ v1 ¦ stash",
        "git" => {
            "git «discard» ¦ git «discard» ¦ git «discard» ¦ git «drop» ¦ git «drop» ¦ git -C src «discard» ¦ git -C ../wt «discard»"
        }
        "discard" => {
            "reset --hard ¦ reset --hard ¦ reset -q --hard «revision» ¦ reset --merge «revision» ¦ reset --keep «revision» ¦ reset ¦ \
             reset -- «pathspec» ¦ reset «revision» -- «pathspec» ¦ checkout «pathspec» ¦ checkout -- «pathspec» ¦ \
             checkout «revision» -- «pathspec» ¦ checkout «revision» «pathspec» ¦ checkout -f ¦ \
             checkout -f «revision» ¦ checkout -fB topic «revision» ¦ switch -f topic ¦ \
             switch --discard-changes -d «revision» ¦ restore «pathspec» ¦ restore -SW «pathspec» ¦ \
             restore --staged «pathspec» ¦ restore --source=«revision» «pathspec» ¦ clean -f ¦ clean -fd ¦ \
             clean -fdx ¦ clean -fdX ¦ clean -ffdx ¦ clean -fx «pathspec» ¦ clean -fd -e '*.txt' ¦ \
             rm -rf «pathspec» ¦ rm -rf --cached «pathspec» ¦ checkout-index -fa ¦ \
             read-tree --reset -u «revision» ¦ merge --abort"
        }
        "drop" => {
            "stash drop ¦ stash drop stash@{1} ¦ stash clear ¦ branch -D topic ¦ branch -D quiet merged ¦ \
             branch -f topic «revision» ¦ branch -M merged topic ¦ tag -d v1 ¦ tag -f v1 ¦ \
             update-ref -d refs/heads/topic ¦ update-ref refs/heads/quiet «revision» ¦ \
             worktree remove --force ../wt ¦ worktree remove ../wt ¦ reflog expire --all ¦ gc -q ¦ \
             reflog expire --expire=now --all ¦ gc -q --prune=now ¦ reflog delete stash@{1}"
        }
        _ => panic!("there is no production {name}"),
    }
}

pub fn generate_calls(seed: u64) -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(seed);
    std::iter::repeat_with(move || expand_template("«call»", &mut rng))
}

pub fn has_data_moving_command(call: &str) -> bool {
    DATA_MOVING_COMMANDS
        .split(" ¦ ")
        .any(|command| call.contains(command))
}

fn expand_template(template: &str, rng: &mut Rng) -> String {
    let Some((before, rest)) = template.split_once('«') else {
        return template.to_owned();
    };
    let (name, after) = rest.split_once('»').unwrap();
    let alternatives = Vec::from_iter(get_production(name).split(" ¦ "));
    let chosen = expand_template(alternatives[rng.usize(..alternatives.len())], rng);
    format!("{before}{chosen}{}", expand_template(after, rng))
}
