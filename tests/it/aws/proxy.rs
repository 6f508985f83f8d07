//! Stands in front of moto, to answer some calls the way that only the real AWS does.

use foregate_testing::EditText;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::account::send;

pub struct Proxy {
    pub url: String,
    /// Each call as its path followed by its body.
    calls: Arc<Mutex<Vec<String>>>,
}

/// Is given a call and how often the same was made before, and may answer it in moto's place.
type Intercept = dyn Fn(&str, usize) -> Option<(u16, String)> + Send + Sync;

impl Proxy {
    pub fn start(moto: &str, intercept: impl Fn(&str, usize) -> Option<(u16, String)> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let (moto, calls) = (moto.to_owned(), proxy.calls.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                serve(&stream.unwrap(), &moto, &calls, &intercept);
            }
        });
        proxy
    }

    pub fn calls(&self) -> Vec<String> {
        self.calls.lock().unwrap().clone()
    }
}

fn serve(mut stream: &TcpStream, moto: &str, calls: &Mutex<Vec<String>>, intercept: &Intercept) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.split_once(": ").filter(|(key, _)| key.eq_ignore_ascii_case(name)))
            .map(|(_, value)| value)
    };
    let mut body = String::new();
    reader.take(header("content-length").map_or(0, |length| length.parse().unwrap())).read_to_string(&mut body).ok()?;
    let mut request_line = head.first()?.split(' ');
    let (method, path, service) =
        (request_line.next()?, request_line.next()?, header("authorization")?.split('/').nth(3)?);

    let call = format!("{path} {body}");
    let earlier = calls.lock().unwrap().iter().filter(|each| **each == call).count();
    calls.lock().unwrap().push(call.clone());
    // moto does not know the tokens that a test makes up.
    let unpaged = |text: &str| {
        text.substitute("?nextToken=more", "").substitute("&NextToken=more", "").substitute("&Marker=more", "")
    };
    let (status, answer) = intercept(&call, earlier)
        .or_else(|| send(&format!("{moto}{}", unpaged(path)), service, method, &unpaged(&body)))?;
    write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{answer}", answer.len()).ok()
}

/// An error in the protocol of the call.
pub fn refusal(call: &str, status: u16, code: &str) -> (u16, String) {
    match call.contains("Action=") {
        true => (
            status,
            format!("<Response><Errors><Error><Code>{code}</Code><Message>no</Message></Error></Errors></Response>"),
        ),
        false => (status, format!(r#"{{"__type": "{code}", "message": "no"}}"#)),
    }
}
