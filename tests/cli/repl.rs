//! The REPL, on a real pseudo-terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::Sandbox;
use crate::terminal::Terminal;

/// rustyline asks the terminal to mark pastes just before it draws a prompt, and undoes that after Enter.
const READING: &str = "\x1b[?2004h";
const HAS_READ: &str = "\x1b[?2004l";

struct Repl {
    terminal: Terminal,
    greeting: String,
}

impl Repl {
    fn start(sandbox: &Sandbox, line: &str) -> Self {
        let mut terminal = Terminal::start(sandbox.build_terminal_command(line));
        Self {
            greeting: terminal.read_until(READING),
            terminal,
        }
    }

    fn start_on_dachs(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, "exec sask --site dachs")
    }

    /// Presses `keys`, which end the line, and returns all that is printed before the next prompt.
    fn press_keys(&mut self, keys: &str) -> String {
        self.terminal.send_keys(keys);
        self.terminal.read_until(HAS_READ);
        self.terminal
            .read_until(READING)
            .trim_matches('\n')
            .to_owned()
    }

    fn submit_line(&mut self, line: &str) -> String {
        self.press_keys(&format!("{line}\r"))
    }

    fn paste(&mut self, text: &str) -> String {
        self.submit_line(&format!("\x1b[200~{}\x1b[201~", text.replace('\n', "\r")))
    }

    /// The reply to each line has its text.
    #[track_caller]
    fn expect(&mut self, exchanges: &[(&str, &str)]) {
        for (line, expected) in exchanges {
            let reply = self
                .submit_line(line)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            assert!(
                reply.contains(expected),
                "{line:?} should give {expected:?}, not:\n{reply}"
            );
        }
    }

    fn quit(mut self) {
        self.terminal.send_keys("\x04");
        assert_eq!(self.terminal.wait_for_exit(), 0);
    }
}

#[test]
fn remembers_the_job_until_an_unrelated_question() {
    let sandbox = Sandbox::new();
    let mut repl = Repl::start_on_dachs(&sandbox);
    repl.expect(&[
        (
            "30h on 4 H100s",
            "sbatch --partition=gpu8 --gres=gpu:4 --time=1-06:00:00 job.sh",
        ),
        ("why not gpu4?", "gpu4 has no H100"),
        ("make it 60h", "60 h exceeds the 48 h limit"),
        ("with 200 GB", "60 h exceeds the 48 h limit"),
        (
            "on lichtenberg?",
            "sbatch --gres=gpu:h100:4 --mem=200G --time=2-12:00:00 job.sh Site Lichtenberg",
        ),
        (
            "why not acc?",
            "60 h exceeds the 24 h limit (MaxTime) of partition acc",
        ),
        (
            "as a script",
            "#SBATCH --gres=gpu:h100:4 #SBATCH --mem=200G #SBATCH --time=2-12:00:00",
        ),
        (
            "1 L40S for 2h",
            "sbatch --partition=gpu1 --gres=gpu:1 --time=02:00:00 job.sh Site DACHS",
        ),
        ("new", "the job is reset"),
        ("save", "no script to save"),
    ]);
    repl.quit();
}

#[test]
fn a_short_reply_completes_the_request() {
    Repl::start_on_dachs(&Sandbox::new()).expect(&[
        ("4 H100s for 30", "30 hours"),
        ("hours", "--gres=gpu:4 --time=1-06:00:00"),
        ("several H100s for 1h", "?"),
        ("2", "--gres=gpu:2 --time=01:00:00"),
    ]);
}

#[test]
fn the_greeting_names_the_site_and_its_examples_work() {
    let sandbox = Sandbox::new();
    let mut repl = Repl::start_on_dachs(&sandbox);
    insta::assert_snapshot!(repl.greeting);
    let examples: Vec<_> = repl
        .greeting
        .lines()
        .filter_map(|line| Some(line.strip_prefix("  ")?.to_owned()))
        .collect();
    assert_eq!(examples.len(), 3);
    for example in examples {
        let alone = sandbox
            .run(&format!("--site dachs '{example}'"))
            .assert_exit_code(0)
            .stdout;
        assert_eq!(
            repl.submit_line(&example).lines().next(),
            alone.lines().next()
        );
    }
}

#[test]
fn a_site_can_be_chosen_on_the_way_and_commands_follow_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "long.sh",
        "#!/bin/bash\n#SBATCH -p gpu8 --gres=gpu:1 -t 60:00:00\nhostname\n",
    );
    let mut repl = Repl::start(&sandbox, "PAGER=cat exec sask");
    assert!(repl.greeting.contains("no site chosen"));
    repl.expect(&[
        ("as a script", "no job yet"),
        ("sites", "topaz"),
        ("on topaz", "sask on Topaz"),
        ("site all", "no site chosen"),
        ("2 H100s for 3h", "lichtenberg"),
        ("site dachs", "sask on DACHS"),
        (
            "make it 4h",
            "--partition=gpu8 --gres=gpu:2 --time=04:00:00",
        ),
        ("check long.sh", "48 h"),
        ("partitions", "gpu8 48 h"),
        ("man gpus", "H100"),
        ("check typo.sh", "cannot read typo.sh"),
        ("sask --json 1 L40S for 2h", r#""partition":"gpu1""#),
        ("site ./none.sask", "none.sask"),
        ("help", "Ctrl-R"),
    ]);
    repl.terminal.send_keys("exit\r");
    assert_eq!(repl.terminal.wait_for_exit(), 0);
}

#[test]
fn save_never_overwrites_without_confirmation() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.sh", "precious");
    let mut repl = Repl::start_on_dachs(&sandbox);
    repl.expect(&[
        ("2h on 1 H100", "sbatch"),
        ("why not gpu1?", "no H100"),
        ("save", "wrote job.sh"),
    ]);
    let script = sandbox.run("--site dachs --script 2h on 1 H100").stdout;
    assert_eq!(sandbox.read("job.sh"), script);
    for refusal in ["\r", "no\r", "\x03", "\x04"] {
        repl.submit_line("save as mine.sh");
        repl.terminal.read_until("mine.sh exists");
        assert!(repl.press_keys(refusal).contains("unchanged"));
        assert_eq!(sandbox.read("mine.sh"), "precious");
    }
    repl.submit_line("save as mine.sh");
    repl.expect(&[
        ("y", "wrote mine.sh"),
        ("save no/such.sh", "cannot write no/such.sh"),
        ("mine.sh on 1 H100 for 3h", "sbatch"),
        ("save as mine.sh", "would replace its body"),
        ("save as outer.sh", "submit it with: sbatch outer.sh"),
    ]);
    assert_eq!(sandbox.read("mine.sh"), script);
}

#[test]
fn a_number_opens_a_section_and_a_long_one_in_the_pager() {
    let sandbox = Sandbox::new();
    let steps: String = (1..=40)
        .map(|step| format!("Step {step} of restoring a tape.\n\n"))
        .collect();
    sandbox.write(
        "pages/tape.md",
        format!("# Restoring a tape\n\n{steps}# Labels\n\nEach cartridge has a barcode.\n"),
    );
    sandbox
        .run("site build pages -o pages.sask")
        .assert_exit_code(0);
    // Ctrl-C in a pager reaches every process on the terminal.
    sandbox.install_stub("pager", "trap '' INT; kill -INT 0; sed 's/^/paged /'");
    let mut repl = Repl::start(&sandbox, "PAGER=pager exec sask --site pages.sask");
    repl.expect(&[
        ("1", "lists none"),
        ("restoring a tape", "[1] tape.md:1"),
        ("1", "paged Step 40 of"),
        ("9", "the last section listed is"),
        ("what barcode is on a cartridge label", "tape.md:83"),
    ]);
    let short = repl.submit_line("1");
    assert!(
        short.contains("has a barcode") && !short.contains("paged"),
        "{short}"
    );
    Repl::start(&sandbox, "PAGER=no-such-pager exec sask --site pages.sask")
        .expect(&[("restoring a tape", "[1]"), ("1", "Step 40 of")]);
}

#[test]
fn a_paste_is_one_question_or_one_script() {
    let sandbox = Sandbox::new();
    let mut repl = Repl::start_on_dachs(&sandbox);
    let error = "sbatch: error: Memory specification can not be satisfied\n\
                 sbatch: error: Batch job submission failed: Requested node configuration is not available\n";
    let alone = sandbox
        .run_with_stdin(error, "--site dachs ask -")
        .assert_exit_code(0)
        .stdout;
    assert_eq!(repl.paste(error).lines().next(), alone.lines().next());

    let script = "#!/bin/bash\n#SBATCH -p gpu8 --gres=gpu:1\n\n#SBATCH -t 60:00:00\n\thostname\n";
    let checked = repl.paste(script);
    assert!(
        checked.contains("48 h") && checked.contains("<pasted>:4"),
        "{checked}"
    );
    // The same from a terminal that does not mark pastes, all typed ahead.
    repl.terminal.send_keys(script.replace('\n', "\r"));
    script.lines().for_each(|_| {
        drop((
            repl.terminal.read_until(HAS_READ),
            repl.terminal.read_until(READING),
        ))
    });
    assert_eq!(repl.press_keys("\x04"), checked);
}

#[test]
fn tab_completes_partitions_gpus_sites_and_topics() {
    Repl::start(&Sandbox::new(), "exec sask --site lichtenberg").expect(&[
        ("1 mi3\t for 2h", "--gres=gpu:mi300x:1"),
        (
            "why not acc_sh\t?",
            "30 min limit (MaxTime) of partition acc_short",
        ),
        ("hardw\t and constraints", "hardware.md"),
        ("1 H100 for 1h on dac\t", "DACHS"),
    ]);
}

#[test]
fn history_is_private_searchable_and_shared() {
    let sandbox = Sandbox::new();
    let (mut one, mut other) = (
        Repl::start_on_dachs(&sandbox),
        Repl::start_on_dachs(&sandbox),
    );
    one.submit_line("1 H100 for 1h");
    other.submit_line("2 H100s for 2h");
    one.submit_line("3 H100s for 3h");
    other.submit_line(" a secret");
    drop(one);
    other.quit();

    let file = sandbox.home().join(".local/state/sask/history");
    assert_eq!(
        fs::read_to_string(&file).unwrap(),
        "#V2\n1 H100 for 1h\n2 H100s for 2h\n3 H100s for 3h\n"
    );
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    Repl::start_on_dachs(&sandbox)
        .expect(&[("\x1b[A", "--gres=gpu:3"), ("\x122 H1", "--gres=gpu:2")]);
}

#[test]
fn works_on_where_history_cannot_be_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.home().join(".local"), "not a directory");
    let mut repl = Repl::start_on_dachs(&sandbox);
    repl.expect(&[("1 H100 for 1h", "history is not kept")]);
    assert!(repl.submit_line("make it 2h").starts_with("sbatch "));
}

#[test]
fn ctrl_c_drops_the_line_and_keeps_the_job() {
    let sandbox = Sandbox::new();
    let mut repl = Repl::start_on_dachs(&sandbox);
    repl.submit_line("2 H100s for 1h");
    assert_eq!(repl.press_keys("make it 8 GPUs\x03"), "");
    repl.expect(&[("make it 2h", "--gres=gpu:2 --time=02:00:00")]);
    repl.quit();
}

#[test]
fn a_dumb_terminal_gets_no_control_sequence() {
    let sandbox = Sandbox::new();
    let mut terminal =
        Terminal::start(sandbox.build_terminal_command("TERM=dumb exec sask --site dachs"));
    let mut all = terminal.read_raw_until("sask> ");
    terminal.send_keys("2 H100s for 1h\r");
    all += &terminal.read_raw_until("sask> ");
    terminal.send_keys("8 GPUs\x03make it 2h\r");
    all += &terminal.read_raw_until("--gres=gpu:2 --time=02:00:00");
    all += &terminal.read_raw_until("sask> ");
    terminal.send_keys("\x04");
    assert_eq!((terminal.wait_for_exit(), all.contains('\x1b')), (0, false));
}

#[test]
fn redirected_output_holds_the_answers_alone() {
    let sandbox = Sandbox::new();
    let mut repl = Repl::start(&sandbox, "exec sask --site dachs --line >lines");
    repl.expect(&[("2 H100s for 1h", "Understood")]);
    repl.quit();
    assert_eq!(
        sandbox.read("lines"),
        "sbatch --partition=gpu8 --gres=gpu:2 --time=01:00:00 job.sh\n"
    );
}
