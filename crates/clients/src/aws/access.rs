//! Gathers roles, Pod Identity associations and certificates, each of which may be unknown alone.

use foregate_model::kinds::aws_access::{ASSOCIATIONS, AwsAccess, CERTIFICATES, ROLES};

use super::client::{Client, Read};
use super::eks::Compute;
use super::{acm, eks, iam};

pub async fn read(name: &str, compute: &Compute, client: &Client) -> AwsAccess {
    let mut access = AwsAccess { region: client.region.clone(), ..AwsAccess::default() };
    access.metadata.name = name.to_owned();
    let cluster = match &compute.cluster {
        Ok(cluster) => cluster,
        Err(why) => {
            access.unread = [ROLES, ASSOCIATIONS, CERTIFICATES].map(|fact| (fact, why.clone())).into_iter().collect();
            return access;
        }
    };
    let (roles, associations, certificates) =
        tokio::join!(iam::roles(&cluster.issuer, client), eks::associations(name, client), acm::certificates(client));
    let mut unread = Vec::new();
    AwsAccess {
        account: cluster.account.clone(),
        issuer: cluster.issuer.clone(),
        roles: known(ROLES, roles, &mut unread),
        associations: known(ASSOCIATIONS, associations, &mut unread),
        certificates: known(CERTIFICATES, certificates, &mut unread),
        unread: unread.into_iter().collect(),
        ..access
    }
}

fn known<T>(fact: &'static str, read: Read<Vec<T>>, unread: &mut Vec<(&'static str, String)>) -> Vec<T> {
    read.map_err(|why| unread.push((fact, why))).unwrap_or_default()
}
