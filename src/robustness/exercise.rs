//! Runs our parsers and rules on any text, and panics if one of their promises is broken. The fuzzer uses this too.

use std::sync::{Arc, LazyLock};

use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::engine::change::Change;
use crate::engine::config::Config;
use crate::model::autoscaler::AutoscalerStatus;
use crate::model::{FieldPath, Meta, Object, Quantity, text, version};
use crate::sources::manifests::location::SourceFile;
use crate::sources::manifests::{self, Entry, Reading};

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::new(Config::from_value(serde_json::json!({"tolerableTaints": ["dedicated"]})).unwrap()));

/// Reads manifests, checks them as their own cluster, and locates and repairs what is found.
pub fn manifests(text: &str) {
    let (file, mut read) = (Arc::new(SourceFile::new("input".to_owned(), text.to_owned())), Vec::new());
    Reading::of_manifests().read(Ok(file), "default", &mut |entry| {
        if let Entry::Object(object, origin) = entry {
            read.push((object, origin));
        }
    });
    assert!(manifests::private::spans(text).into_iter().all(|span| text.get(span).is_some()));
    let objects: Vec<Object> = read.iter().map(|(object, _)| object.clone()).collect();
    let mut cluster = Cluster::described_in_full();
    objects.iter().for_each(|object| cluster.add(object.clone()));
    let batch = ENGINE.check(&Change::creating(objects), &cluster);
    assert!(batch.skipped.iter().all(|(_, why)| !why.contains("crashed")), "{:?}", batch.skipped);
    for (object, origin) in &read {
        origin.locate(&FieldPath::of("spec.template"));
        for (_, judged) in batch.findings.iter().filter(|(_, judged)| judged.object == object.id()) {
            let place = origin.locate(&judged.finding.field);
            assert!(place.excerpt.get(place.highlight).is_some());
            if let Some(repair) = &judged.finding.repair {
                let _ = crate::rewrite::apply(
                    &mut text.to_owned(),
                    &mut origin.document.range.clone(),
                    &origin.within,
                    repair,
                );
            }
        }
        cluster.remove(&object.id());
    }
}

/// The parsers of single values, and of the configuration.
pub fn values(text: &str) {
    if let Ok(quantity) = text.parse::<Quantity>() {
        for resource in ["cpu", "memory"] {
            assert_eq!(quantity.of(resource).parse(), Ok(quantity));
        }
    }
    AutoscalerStatus::of(&Meta { name: "cluster-autoscaler-status".to_owned(), ..Meta::default() }, Some(text));
    version::minor(text);
    manifests::yaml::plain(text);
    let _ = manifests::single_value(text).and_then(Config::from_value);
    let _: Result<crate::model::container::Arguments, _> = serde_json::from_value(serde_json::json!([text]));
    let (pattern, subject) = text.split_once(' ').unwrap_or((text, ""));
    text::glob_matches(pattern, subject);
    text::nearest(pattern, [subject]);
    assert!(!text::printable(text).contains(char::is_control));
}
