//! Runs the commands of the README and of the first page, and holds what those pages show to the real output.
//!
//! In a `console` block a command follows `$ `, and its output follows the command. An `sh` block has only commands.
//! With `UPDATE` set, the pages and the picture are written again.

mod elsewhere;
mod terminal;

use foregate_testing::{assert_generated, top};

use self::terminal::Terminal;

/// The page with the real output of its commands, which are run in their order.
fn replay(path: &str, terminal: &mut Terminal) -> String {
    let mut page = String::new();
    let mut language = None;
    for line in std::fs::read_to_string(top().join(path)).unwrap().lines() {
        let mut output = String::new();
        if let Some(name) = line.trim_start().strip_prefix("```") {
            assert!(["", "console", "sh", "yaml"].contains(&name), "{path}: no test holds a `{name}` block");
            language = if language.is_none() { Some(name) } else { None };
        } else if language == Some("sh") {
            terminal.run_without_fault(line);
        } else if language == Some("console") {
            let Some(command) = line.strip_prefix("$ ") else { continue };
            output = terminal.output_of(command);
        }
        page += &format!("{line}\n{output}");
    }
    page
}

#[test]
fn the_readme_shows_real_output() {
    let mut terminal = Terminal::new();
    // The README speaks of a cluster that is in use.
    terminal.run_without_fault("kubectl create namespace shop");
    terminal.run_without_fault("kubectl apply -f examples/shop");
    terminal.run_without_fault("kubectl delete deployment api -n shop");
    terminal.start_webhook();
    assert_generated("README.md", &replay("README.md", &mut terminal));

    let command = "foregate check examples/shop/api.yaml --cluster examples/cluster.yaml";
    let screen = format!("$ {command}\n{}", terminal.output_of(&format!("CLICOLOR_FORCE=1 {command}")));
    let picture = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE).render_svg(&screen);
    assert_generated("docs/check.svg", &picture);
}

#[test]
fn the_first_page_shows_real_output() {
    assert_generated("docs/start.md", &replay("docs/start.md", &mut Terminal::new()));
}
