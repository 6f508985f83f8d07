//! `foregate fix` on files as people write them.

use foregate_testing::EditText;
use std::os::unix::fs::PermissionsExt;

use crate::support::{assert_says, foregate};

const SHOP: &str = "\
# The shop.
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData:
  token: hunter2
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  ports:
  - port: 80   # public
  selector: {app: api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: \"api\"
spec:
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: api
        ports:
        - containerPort: 8080
        resources:
          requests: {memory: 512m}
          limits:
            memory: '512m'  # é
      nodeSelector:
        eks.amazonaws.com/nodegroup: batch

# The end.
";

fn safely_fixed() -> String {
    let toleration = "nodegroup: batch\n      tolerations:\n      - key: dedicated\n        operator: Equal\n        value: batch\n        effect: NoSchedule\n";
    SHOP.edit("# public\n", "# public\n    targetPort: 8080\n").edit("nodegroup: batch\n", toleration)
}

/// Runs `fix` on a file, and returns the run and the file's bytes afterwards.
fn fix(bytes: &[u8], flags: &[&str]) -> (crate::support::process::Run, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("real.yaml"), folder.path().join("shop.yaml"));
    std::fs::write(&file, bytes).unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    let arguments = ["fix", link.to_str().unwrap(), "--cluster", "examples/cluster.yaml", "--config", "-"];
    let run = foregate(&[&arguments, flags].concat(), "tolerableTaints: [dedicated]");
    assert!(link.is_symlink() && file.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
    (run, std::fs::read(&file).unwrap())
}

#[test]
fn only_the_repairs_change_in_any_encoding() {
    let utf16 = |text: &str| {
        [0xfeff].into_iter().chain(text.edit("\n", "\r\n").encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let savers: [fn(&str) -> Vec<u8>; 3] =
        [|text| text.into(), |text| format!("\u{feff}{}", text.edit("\n", "\r\n")).into(), utf16];
    for save in savers {
        let (run, fixed) = fix(&save(SHOP), &[]);
        assert_eq!(String::from_utf8_lossy(&fixed), String::from_utf8_lossy(&save(&safely_fixed())), "{run:?}");
        assert_eq!(run.code, 1);
        assert_says(&run.stderr, &["2 repairs made; 1 error left for you. --unsafe would apply 1 suggestion."]);
    }
}

#[test]
fn unsafe_changes_written_values_and_leaves_nothing_to_do() {
    let (run, fixed) = fix(SHOP.as_bytes(), &["--unsafe"]);
    assert_eq!(
        (run.code, String::from_utf8_lossy(&fixed).as_ref()),
        (0, safely_fixed().edit("512m", "512Mi").as_str())
    );
    let (run, again) = fix(&fixed, &["--unsafe"]);
    assert_says(&run.ok().stderr, &["0 repairs made; 0 errors"]);
    assert_eq!(again, fixed);
}

#[test]
fn diff_writes_nothing_and_shows_no_secret() {
    let (run, after) = fix(SHOP.as_bytes(), &["--diff"]);
    assert_eq!((run.code, after.as_slice()), (1, SHOP.as_bytes()));
    assert_says(&run.stdout, &["+    targetPort: 8080\n", "+      - key: dedicated\n"]);
    assert!(!run.stdout.contains("hunter2"));
}

#[test]
fn a_shared_value_is_left_with_a_message() {
    let shared = SHOP
        .edit("  ports:\n  - port", "  ports: &ports\n  - port")
        .edit("  selector: {app: api}\n", "  selector: {app: api}\nx-copy: *ports\n");
    let (run, fixed) = fix(shared.as_bytes(), &[]);
    assert_says(&run.stderr, &["Service default/api was left", "anchor", "By hand: set targetPort: 8080"]);
    assert!(!String::from_utf8_lossy(&fixed).contains("targetPort"));
}
