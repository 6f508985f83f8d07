//! The examples with which each command's `--help` ends.

pub const FOREGATE: &str = "\
Examples:
  # What is wrong with these manifests, in the current cluster?
  foregate check manifests/ --live
  # What is broken in the cluster now?
  foregate audit
  # Why does this URL not answer?
  foregate why https://shop.example.com/api";

pub const SERVE: &str = "\
Examples:
  # Warn about what would be denied, and deny nothing
  foregate serve --mode warn --tls-cert tls.crt --tls-key tls.key
  # Enforce a configuration, and audit the cluster every ten minutes
  foregate serve --config foregate.yaml --audit-interval 10m";

pub const CHECK: &str = "\
Examples:
  # Check files against the current cluster
  foregate check manifests/ --live
  # In a pull request: report only what the branch breaks
  foregate check . --base origin/main --cluster snapshot.json
  # Check a chart before it is installed
  helm template shop ./chart | foregate check --live -n shop -
  # Print one line for each finding
  foregate check manifests/ --format concise";

pub const FIX: &str = "\
Examples:
  # Show the repairs, and change no file
  foregate fix manifests/ --live --diff
  # Write them
  foregate fix manifests/ --live";

pub const RENDER: &str = "\
Examples:
  # List the applications and environments of a repository
  foregate render . --list
  # Print the objects of one of them
  foregate render . --root shop";

pub const AUDIT: &str = "\
Examples:
  # Report on the whole cluster
  foregate audit
  # Report on one namespace, with all the evidence
  foregate audit -n shop --verbose
  # Report on a snapshot, with one line for each finding
  foregate audit --cluster snapshot.json --format concise
  # Write one page for two clusters
  foregate audit --context prod --context staging --format html > fleet.html";

pub const WAIT: &str = "\
Examples:
  # Apply, and fail in seconds if the deployment cannot work
  kubectl apply -f deploy/ && foregate wait -f deploy/
  # Wait for a Helm release, and show the log of what crashes
  foregate wait --release shop -n shop --logs
  # Give a slow migration more time
  foregate wait job/migrate deploy/api --timeout 20m";

pub const WHY: &str = "\
Examples:
  # Follow a URL to the pods behind it
  foregate why https://shop.example.com/api
  # Start from a workload
  foregate why deploy/api -n shop
  # Ask the program itself, if all looks well
  foregate why svc/api -n shop --probe";

pub const WHATIF: &str = "\
Examples:
  # Is it safe to drain this node?
  foregate whatif --drain general-a
  # What stops working if a zone is lost?
  foregate whatif --lose topology.kubernetes.io/zone=eu-west-1a
  # Who still needs this Secret?
  foregate whatif --delete secret/login -n shop
  # What would the next version of Kubernetes break?
  foregate whatif --upgrade 1.34";

pub const SNAPSHOT: &str = "\
Examples:
  # Save the current cluster, so that CI needs no credentials
  foregate snapshot -o snapshot.json
  # Also save what AWS and the image registries say
  foregate snapshot --eks-cluster prod --images -o snapshot.json";

pub const RULES: &str = "\
Examples:
  # Which rules can deny a deploy?
  foregate rules --action deny
  # Which rules are about scheduling?
  foregate rules --family schedule";

pub const EXPLAIN: &str = "\
Examples:
  # Explain one rule
  foregate explain schedule/too-large
  # Explain every rule of this name, whatever its family
  foregate explain target-port";

pub const COMPLETIONS: &str = "\
Examples:
  # Install completions for zsh
  foregate completions zsh > ~/.zfunc/_foregate";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::cli::Cli;

    /// The call of Foregate in a line of shell, without what is piped in or out.
    fn call(line: &str) -> Vec<String> {
        let words = shlex::split(line).unwrap().into_iter().skip_while(|word| word != "foregate");
        words.take_while(|word| !["|", ">", "&&"].contains(&word.as_str())).collect()
    }

    #[test]
    fn every_command_has_examples_that_parse_and_fit_a_terminal() {
        let program = Cli::command();
        for command in program.get_subcommands().chain([&program]) {
            let name = command.get_name();
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.lines().all(|line| line.len() <= 80), "{help}");
            let calls = Vec::from_iter(help.lines().map(call).filter(|words| !words.is_empty()));
            assert!(calls.iter().flatten().any(|word| word == name), "`{name} --help` has no example");
            for words in calls {
                if let Err(error) = Cli::try_parse_from(&words) {
                    panic!("{words:?}: {error}");
                }
            }
        }
    }
}
