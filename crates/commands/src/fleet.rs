//! `foregate audit` on several clusters.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use foregate_report::fleet::{AuditedCluster, Fleet};

use crate::audit::Audit;
use crate::{ClusterSource, GlobalOptions};

pub struct FleetAudit {
    /// Each is one live cluster, and its name.
    pub contexts: Vec<String>,
    /// Each is a name, and the file or folder that describes that cluster.
    pub snapshots: Vec<(String, PathBuf)>,
    /// Its kubeconfig holds the contexts.
    pub source: ClusterSource,
    /// The only one to report on.
    pub namespace: Option<String>,
}

impl FleetAudit {
    /// An error is a mistake in the options. A cluster that cannot be read is part of the result.
    pub fn run(&self, global: &GlobalOptions) -> Result<Fleet> {
        self.validate(global)?;
        let mut clusters = Vec::new();
        // One at a time, since a login may ask questions on the terminal, and a large cluster takes much memory.
        for context in &self.contexts {
            let global = GlobalOptions { context: Some(context.clone()), ..global.clone() };
            clusters.push(self.audit(context, self.source.clone(), &global));
        }
        for (name, path) in &self.snapshots {
            let source = ClusterSource { cluster: vec![path.clone()], kubeconfig: None, ..self.source.clone() };
            clusters.push(self.audit(name, source, &GlobalOptions { context: None, ..global.clone() }));
        }
        Ok(Fleet { clusters })
    }

    fn validate(&self, global: &GlobalOptions) -> Result<()> {
        ensure!(
            self.source.cluster.is_empty(),
            "--cluster files describe one cluster; in a fleet, give each cluster's file with --snapshot"
        );
        ensure!(
            global.eks_cluster.is_none() && global.eksctl.is_none(),
            "--eks-cluster and --eksctl describe one cluster; take a snapshot of each cluster with them, and give \
             the snapshots with --snapshot"
        );
        ensure!(
            self.source.kubeconfig.is_none() || !self.contexts.is_empty(),
            "--kubeconfig adds no cluster to a fleet; name its clusters with --context"
        );
        let mut names = BTreeSet::new();
        for name in self.contexts.iter().chain(self.snapshots.iter().map(|(name, _)| name)) {
            ensure!(
                names.insert(name),
                "two clusters are named {name}; give each cluster once, or name a snapshot with --snapshot NAME=FILE"
            );
        }
        // A bad configuration is one mistake, and not a failure of every cluster.
        global.engine().map(drop)
    }

    fn audit(&self, name: &str, source: ClusterSource, global: &GlobalOptions) -> AuditedCluster {
        let report = Audit { source, namespace: self.namespace.clone() }.run(global);
        AuditedCluster { name: name.to_owned(), report: report.map_err(|error| format!("{error:#}")) }
    }
}
