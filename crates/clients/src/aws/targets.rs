//! The health of the targets behind the cluster's load balancers.

use foregate_model::kinds::aws::{AwsNetwork, TARGET_HEALTH, Target, TargetGroup, TargetHealth};
use futures::StreamExt;

use super::CONCURRENT_CALLS;
use super::client::Client;
use super::query::{Set, answers};

answers! {
    "PascalCase";

    struct Answer {
        describe_target_health_result: Descriptions,
    }

    struct Descriptions {
        target_health_descriptions: Set<Description>,
    }

    struct Description {
        target: Registered,
        health_check_port: String,
        target_health: Health,
    }

    struct Registered {
        id: String,
        port: String,
    }

    struct Health {
        state: String,
        reason: String,
        description: String,
    }
}

pub async fn read(network: &mut AwsNetwork, is_wanted: impl Fn(&TargetGroup) -> bool, client: &Client) {
    let ours = network.load_balancers.iter_mut().filter(|each| !each.owner.is_empty());
    let groups = ours.flat_map(|each| &mut each.target_groups).filter(|group| is_wanted(group));
    let describe = async |group: &mut TargetGroup| {
        let answer = match client.try_query::<Answer>(TARGET_HEALTH, &[("TargetGroupArn", &group.arn)]).await {
            Ok(answer) => answer.describe_target_health_result.target_health_descriptions,
            Err(refusal) => {
                return if refusal.code != "TargetGroupNotFound" { Some(refusal.explain(TARGET_HEALTH)) } else { None };
            }
        };
        let mut targets: Vec<Target> = answer.item.into_iter().map(target).collect();
        targets.sort_by(|a, b| (&a.id, a.port).cmp(&(&b.id, b.port)));
        group.health = Some(TargetHealth { targets });
        None
    };
    // One refusal ends it, since a denied action would be denied for every group.
    let calls = futures::stream::iter(groups).map(describe).buffered(CONCURRENT_CALLS);
    let refusal = std::pin::pin!(calls.filter_map(std::future::ready)).next().await;
    if let Some(why) = refusal {
        network.unread.insert(TARGET_HEALTH, why);
    }
}

fn target(Description { target, health_check_port, target_health }: Description) -> Target {
    let port = target.port.parse().unwrap_or(0);
    Target {
        id: target.id,
        port,
        health_check_port: health_check_port.parse().unwrap_or(port),
        state: target_health.state,
        reason: target_health.reason,
        description: target_health.description,
    }
}
