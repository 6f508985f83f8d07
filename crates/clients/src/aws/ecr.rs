//! A login to ECR.

use serde_json::Value;

use super::client::{Call, Client, Read, Refusal};
use super::endpoint::Service;

const ACTION: &str = "ecr:GetAuthorizationToken";

/// `USER:PASSWORD` in base64, for every registry of a region.
pub async fn token(region: &str) -> Read<String> {
    let client = Client::connect(Some(region)).await.ok_or("ECR needs a region")?;
    let call = Call::Json("AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken", "{}");
    let text = client.call(Service::Ecr, call).await.map_err(|refusal| refusal.explain(ACTION))?;
    let answer: Value = serde_json::from_str(&text).unwrap_or_default();
    let token = answer.pointer("/authorizationData/0/authorizationToken").and_then(Value::as_str);
    token.map(str::to_owned).ok_or_else(|| Refusal::misshapen("it has no token").explain(ACTION))
}
