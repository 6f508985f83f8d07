//! `--format junit`: one test case for each finding.

use std::io;
use std::io::Write;

use foregate_model::values::text::printable;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::{Entry, Report, summary};

pub fn write(report: &Report, fails: impl Fn(&Entry) -> bool, out: &mut dyn Write) -> io::Result<()> {
    let mut suite = TestSuite::new("foregate");
    suite.add_test_cases(report.entries.iter().map(|entry| finding(entry, fails(entry))));
    for problem in &report.problems {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(printable(problem.to_string()));
        suite.add_test_case(case("unreadable-input", &format!("{}:{}", problem.file, problem.line()), status));
    }
    for (rule, why) in &report.skipped {
        suite.add_test_case(case(rule, why, TestCaseStatus::skipped()));
    }
    for each in &report.unchecked {
        let mut status = if report.fails_on_unchecked {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        } else {
            TestCaseStatus::skipped()
        };
        status.set_message(each.explanation());
        suite.add_test_case(case("unchecked", &each.what, status));
    }
    // Several CI systems take a report in which no test ran for a failure.
    if report.entries.is_empty() && report.problems.is_empty() {
        suite.add_test_case(case("foregate", "no findings", TestCaseStatus::success()));
    }
    suite.set_system_out([summary::remarks(report), vec![summary::totals(report)]].concat().join("\n"));
    let mut document = quick_junit::Report::new("foregate");
    document.add_test_suite(suite);
    out.write_all(document.to_string().map_err(io::Error::other)?.as_bytes())
}

fn finding(entry: &Entry, fails: bool) -> TestCase {
    let judged = &entry.judged;
    let place = entry.location.as_ref().map(|at| format!("\nin: {}:{}", printable(&at.file), at.line));
    let details = entry.explanation() + &place.unwrap_or_default();
    let name = format!("{} {}", judged.object, judged.finding.field);
    if fails {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(entry.level()).set_message(printable(judged.message())).set_description(details);
        return case(judged.rule, &name, status);
    }
    let mut passed = case(judged.rule, &name, TestCaseStatus::success());
    passed.set_system_out(format!("{}: {details}", entry.level()));
    passed
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(printable(name), status);
    case.set_classname(class);
    case
}
