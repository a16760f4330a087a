//! What the REPL's history stores, on a real pseudo-terminal.

use std::fs;

use crate::harness::Sandbox;
use crate::terminal::Terminal;

const HISTORY_PATH: &str = ".local/state/sask/history";
/// rustyline enables bracketed paste mode before each prompt, and disables it after Enter.
const PROMPT_START: &str = "\x1b[?2004h";
const PROMPT_END: &str = "\x1b[?2004l";

fn start_repl(sandbox: &Sandbox) -> Terminal {
    let mut terminal = Terminal::start(sandbox.build_terminal_command("exec sask --site dachs"));
    terminal.read_until(PROMPT_START);
    terminal
}

/// Sends `keys` in one write, and returns the output up to the prompt after `line_count` lines.
fn send_lines(terminal: &mut Terminal, keys: impl AsRef<[u8]>, line_count: usize) -> String {
    terminal.send_keys(keys);
    (0..line_count)
        .map(|_| terminal.read_until(PROMPT_END) + &terminal.read_until(PROMPT_START))
        .collect()
}

fn read_history(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.home().join(HISTORY_PATH)).unwrap()
}

#[test]
fn multi_line_pastes_are_not_stored() {
    let sandbox = Sandbox::new();
    let mut terminal = start_repl(&sandbox);
    send_lines(&mut terminal, "1 H100 for 1h\r", 1);
    send_lines(
        &mut terminal,
        "\x1b[200~secret one\rsecret two\x1b[201~\r",
        1,
    );
    send_lines(&mut terminal, "secret one\rsecret two\rsecret three\r", 3);
    send_lines(&mut terminal, "2 H100s for 2h\r", 1);
    for line in ["#SBATCH -t 5\r", "export KEY=secret\r", "./run secret\r"] {
        send_lines(&mut terminal, line, 1);
    }
    send_lines(&mut terminal, "\x1b[200~3 H100s for 3h\x1b[201~\r", 1);
    send_lines(&mut terminal, "4 H100s for 5\x7f4h\r", 1);
    assert_eq!(
        read_history(&sandbox),
        "#V2\n1 H100 for 1h\n2 H100s for 2h\n3 H100s for 3h\n4 H100s for 4h\n"
    );
}

#[test]
fn multi_line_paste_on_a_dumb_terminal_is_not_stored() {
    let sandbox = Sandbox::new();
    let mut terminal =
        Terminal::start(sandbox.build_terminal_command("TERM=dumb exec sask --site dachs"));
    terminal.read_until("sask> ");
    for keys in ["secret one\rsecret two\r", "1 H100 for 1h\r"] {
        terminal.send_keys(keys);
        keys.matches('\r')
            .for_each(|_| drop(terminal.read_until("sask> ")));
    }
    assert_eq!(read_history(&sandbox), "#V2\n1 H100 for 1h\n");
}

#[test]
fn paste_with_invalid_utf8_is_discarded_entirely() {
    let sandbox = Sandbox::new();
    let mut terminal = start_repl(&sandbox);
    let rest = "secret\r".repeat(300);
    let paste = [b"\x1b[200~Gr\xf6\xdfe\r", rest.as_bytes(), b"\x1b[201~\r"].concat();
    let output = send_lines(&mut terminal, paste, 1);
    assert!(output.contains("not UTF-8"), "{output}");
    assert!(send_lines(&mut terminal, "1 H100 for 1h\r", 1).contains("sbatch "));
    assert_eq!(read_history(&sandbox), "#V2\n1 H100 for 1h\n");
}

#[test]
fn format_1_file_with_a_multi_line_entry_opens() {
    let sandbox = Sandbox::new();
    let entries = "#V2\n2 H100s\\nfor 2h\n";
    sandbox.write(sandbox.home().join(HISTORY_PATH), entries);
    let mut terminal = start_repl(&sandbox);
    let output = send_lines(&mut terminal, "\x1b[A\r", 1);
    assert!(output.contains("--gres=gpu:2 --time=02:00:00"), "{output}");
    send_lines(&mut terminal, "1 H100 for 1h\r", 1);
    assert_eq!(read_history(&sandbox), format!("{entries}1 H100 for 1h\n"));
}
