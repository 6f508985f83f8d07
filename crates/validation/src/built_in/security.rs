//! The security contexts of pods and containers.

use super::pod::containers;
use crate::field::Field;
use crate::formats::{Format, RELATIVE_PATH, is_made_of};

const SYSCTL: Format = Format::new("a kernel parameter, such as net.core.somaxconn", |text| {
    !text.contains(char::is_uppercase) && text.split(['.', '/']).all(|part| !part.is_empty() && is_made_of(part, "-_"))
});

fn id(id: Field) {
    id.between(0, i32::MAX.into());
}

fn shared(context: Field) {
    id(context.get("runAsUser"));
    id(context.get("runAsGroup"));
    context.get("seccompProfile").if_set(profile).get("localhostProfile").is(RELATIVE_PATH);
    context.get("appArmorProfile").if_set(profile);
}

fn profile(profile: Field) {
    let kind = profile.get("type").required().one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
    let file = profile.get("localhostProfile");
    match kind.text() {
        "Localhost" if !file.is_set() => file.refuse_as_absent("is required when type is Localhost"),
        "RuntimeDefault" | "Unconfined" => file.forbidden("unless type is Localhost"),
        _ => {}
    }
}

pub fn container(context: Field) {
    context.with(shared);
    context.get("procMount").since(33).one_of(&["Default", "Unmasked"]);
    let escalation = context.get("allowPrivilegeEscalation");
    if escalation.read() != false {
        return;
    }
    if context.get("privileged").is_true() {
        escalation.refuse("may not be false in a privileged container");
    }
    // The server looks only for this spelling.
    if context.get("capabilities").get("add").contains("CAP_SYS_ADMIN") {
        escalation.refuse("may not be false in a container that adds CAP_SYS_ADMIN");
    }
}

pub fn pod(spec: Field) {
    let context = spec.get("securityContext").if_set(shared);
    id(context.get("fsGroup"));
    context.get("supplementalGroups").each(id);
    context.get("fsGroupChangePolicy").one_of(&["Always", "OnRootMismatch"]);
    context.get("supplementalGroupsPolicy").since(33).one_of(&["Merge", "Strict"]);
    context.get("seLinuxChangePolicy").since(33).one_of(&["Recursive", "MountOption"]);
    context.get("sysctls").unique_by("name").each(|sysctl| {
        sysctl.get("name").required().is(SYSCTL);
    });
    spec.with_all(&[namespaces, operating_system]);
}

fn namespaces(spec: Field) {
    let sharing = spec.get("shareProcessNamespace");
    if sharing.is_true() && spec.get("hostPID").is_true() {
        sharing.refuse("may not be true together with hostPID");
    }
    if spec.get("hostUsers").read() == false {
        for host in ["hostPID", "hostIPC"].map(|key| spec.get(key)).into_iter().filter(|host| host.is_true()) {
            host.since(33).refuse("may not be true when hostUsers is false");
        }
    }
    if spec.get("hostNetwork").is_true() {
        for name in spec.get("securityContext").get("sysctls").items().map(|sysctl| sysctl.get("name")) {
            if name.text().starts_with("net.") {
                name.since(29).refuse("may not be a network parameter when hostNetwork is true");
            }
        }
    }
}

fn operating_system(spec: Field) {
    const NOT_ON_WINDOWS: &[&str] = &[
        "allowPrivilegeEscalation",
        "capabilities",
        "fsGroup",
        "fsGroupChangePolicy",
        "privileged",
        "readOnlyRootFilesystem",
        "runAsGroup",
        "runAsUser",
        "seLinuxOptions",
        "seccompProfile",
    ];
    let (keys, condition) = match spec.get("os").get("name").text() {
        "windows" => (NOT_ON_WINDOWS, "when os.name is windows"),
        "linux" => (&["windowsOptions"][..], "when os.name is linux"),
        _ => return,
    };
    for owner in containers(spec).chain([spec]) {
        for key in keys {
            owner.get("securityContext").get(key).forbidden(condition);
        }
    }
}
