//! AWS's Query protocol, for the few calls to EC2, ELB and IAM.

use foregate_model::Labels;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::{Call, Client, Read, Refusal, all_pages};
use super::endpoint::Service;

/// A list, whose entries EC2 calls `item` and ELB `member`.
#[derive(Deserialize)]
pub struct Set<T> {
    #[serde(default = "Vec::new", alias = "member")]
    pub item: Vec<T>,
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self { item: Vec::new() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tag {
    #[serde(alias = "Key")]
    key: String,
    #[serde(alias = "Value")]
    value: String,
}

impl Set<Tag> {
    pub fn labels(self) -> Labels {
        self.item.into_iter().map(|tag| (tag.key, tag.value)).collect()
    }
}

/// One answer to a listing: its entries, and the token for the next.
pub trait Page: DeserializeOwned {
    type Entry;
    const TOKEN: &str;
    fn split(self) -> (Vec<Self::Entry>, String);
}

impl Client {
    /// Every entry of a listing.
    pub async fn list<P: Page>(&self, action: &str, parameters: &[(&str, &str)]) -> Read<Vec<P::Entry>> {
        all_pages(action, |token| async move {
            let continued = parameters.iter().copied().chain((!token.is_empty()).then_some((P::TOKEN, token.as_str())));
            self.query::<P>(action, &continued.collect::<Vec<_>>()).await.map(P::split)
        })
        .await
    }

    /// Makes the call that an IAM action names.
    pub async fn query<T: DeserializeOwned>(&self, action: &str, parameters: &[(&str, &str)]) -> Read<T> {
        self.try_query(action, parameters).await.map_err(|refusal| refusal.explain(action))
    }

    /// For a caller that expects some refusals.
    pub async fn try_query<T: DeserializeOwned>(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<T, Refusal> {
        let (service, version, name) = match action.split_once(':').unwrap_or_default() {
            ("ec2", name) => (Service::Ec2, "2016-11-15", name),
            ("iam", name) => (Service::Iam, "2010-05-08", name),
            (_, name) => (Service::Elb, "2015-12-01", name),
        };
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", name), ("Version", version)])
            .extend_pairs(parameters)
            .finish();
        let xml = self.call(service, Call::Post(&form)).await?;
        if !xml.contains(&format!("{name}Response")) {
            return Err(Refusal::because("the answer is not AWS's"));
        }
        quick_xml::de::from_str(&xml).map_err(Refusal::misshapen)
    }
}

/// Declares the part of an answer that is read, with every element optional.
macro_rules! answers {
    ($case:literal; $(struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename_all = $case)]
        struct $name { $($fields)* }
    )*};
}
pub(super) use answers;
