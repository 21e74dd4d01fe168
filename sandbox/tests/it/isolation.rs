use std::net::TcpListener;

use fixseal_sandbox::{Error, Exit, Network, Spec};

use crate::support::*;

#[tokio::test]
async fn the_work_has_no_privileges() {
    let sandbox = start().await;
    for (script, expected) in [
        ("id -u; id -g; id -un", "65534\n65534\nnobody"),
        ("grep ^Cap /proc/self/status | cut -f2 | uniq", "0000000000000000"),
        ("grep ^NoNewPrivs /proc/self/status | cut -f2", "1"),
        ("ulimit -Hc", "0"),
    ] {
        assert_eq!(output_of(&sandbox, script).await, expected, "{script}");
    }
}

#[tokio::test]
async fn only_the_named_folders_are_writable() {
    let (engine, spec) = setup().await;
    let sandbox = engine.start(&Spec { writable: vec!["/work".into(), "/srv/".into()], ..spec }).await.unwrap();
    assert!(bash(&sandbox, "touch /var/tmp/file").await.stderr.contains("Read-only file system"));
    assert_eq!(output_of(&sandbox, "cp /bin/echo /work && /work/echo runs").await, "runs");
    assert_eq!(output_of(&sandbox, "touch /srv/file && stat -c %u /work /srv").await, "65534\n65534");
}

#[tokio::test]
async fn nothing_of_the_host_or_an_earlier_run_is_inside() {
    let (_, spec) = setup().await;
    let engine = connect_adding(&[("HTTPS_PROXY", "http://proxy.test")]).await;
    for _ in 0..2 {
        let sandbox = engine.start(&spec).await.unwrap();
        assert_eq!(output_of(&sandbox, "ls -A /tmp; touch /tmp/trace; uname -n; echo $HTTPS_PROXY").await, "localhost");
        let format = "{{len .Mounts}} {{.HostConfig.LogConfig.Type}}";
        assert_eq!(docker(&["inspect", "--format", format, &sandbox.id().to_string()]), "0 none");
    }
}

#[tokio::test]
async fn only_a_download_has_a_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let (_, spec) = setup().await;
    let engine = connect_adding(&[("FIXSEAL_BUILD_NETWORK", "host"), ("https_proxy", "http://proxy.test")]).await;

    let offline = engine.start(&spec).await.unwrap();
    assert!(bash(&offline, &connect).await.stderr.contains("Connection refused"));
    // Some kernels give every network namespace tunnel devices, which are down.
    assert_eq!(output_of(&offline, "cd /sys/class/net; grep -Hv down */operstate").await, "lo/operstate:unknown");

    let install = engine.start(&Spec { network: Network::Install, ..spec.clone() }).await.unwrap();
    assert_eq!(output_of(&install, "echo ${https_proxy-unset}").await, "unset");

    let online = engine.start(&Spec { network: Network::Download, ..spec }).await.unwrap();
    assert_eq!(output_of(&online, "echo $https_proxy; id -u").await, "http://proxy.test\n65534");
    assert_eq!(docker(&["inspect", "--format", "{{.HostConfig.NetworkMode}}", &online.id().to_string()]), "host");
    // Under Docker Desktop, the engine's host is not this machine.
    if cfg!(target_os = "linux") {
        assert_eq!(bash(&online, &connect).await.exit, Exit::Code(0));
    }
}

#[tokio::test]
async fn a_service_shares_its_loopback_with_one_sandbox_only() {
    const SERVE: &str = r#"perl -MIO::Socket::INET -e '
        $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:4000", Listen => 1) or die;
        exit if fork;
        while ($client = $server->accept) { print $client "hello\n"; close $client }' >/dev/null 2>&1"#;
    let (engine, spec) = setup().await;
    let (tests, stranger) = (engine.start(&spec).await.unwrap(), engine.start(&spec).await.unwrap());
    let service = engine.start(&Spec { network: Network::SharedWith(tests.id()), ..spec }).await.unwrap();
    output_of(&service, SERVE).await;
    assert_eq!(output_of(&tests, "cat </dev/tcp/localhost/4000").await, "hello");
    let refused = bash(&stranger, "cat </dev/tcp/127.0.0.1/4000").await;
    assert!(refused.stderr.contains("Connection refused"), "{refused:?}");
}

#[tokio::test]
async fn the_work_cannot_reach_the_watchdog() {
    let sandbox = start().await;
    assert!(bash(&sandbox, "kill -STOP 1").await.stderr.contains("not permitted"));
    assert!(bash(&sandbox, "echo >/proc/1/fd/1").await.stderr.contains("Permission denied"));
    bash(&sandbox, "kill -KILL -1").await;
    assert_eq!(sandbox.limits_reached().await.unwrap(), []);
}

#[tokio::test]
async fn an_image_cannot_loosen_the_sandbox() {
    let (engine, spec) = setup().await;
    let tags = Tags::new();
    let lines = "USER root\nVOLUME /data/\nEXPOSE 5432 53/udp\nHEALTHCHECK CMD true\nENTRYPOINT [\"false\"]";
    let image = tags.build(&engine, "loose", lines).await;
    assert_eq!(
        (&image.entrypoint[..], &image.ports[..], &*image.user),
        (&["false".to_owned()][..], &[5432][..], "root")
    );

    let sandbox = engine.start(&Spec { image, ..spec }).await.unwrap();
    assert_eq!(output_of(&sandbox, "id -u; stat -fc %T /data").await, "65534\ntmpfs");
    let format = "{{len .Mounts}} {{.Config.Healthcheck.Test}}";
    assert_eq!(docker(&["inspect", "--format", format, &sandbox.id().to_string()]), "0 [NONE]");
    sandbox.remove().await.unwrap();
}

#[tokio::test]
async fn any_user_but_root_can_be_chosen() {
    let (engine, spec) = setup().await;
    let start_as = async |user: &str| engine.start(&Spec { user: Some(user.to_owned()), ..spec.clone() }).await;
    for (user, expected) in [("www-data", "33:33"), ("1000:mail", "1000:8")] {
        let sandbox = start_as(user).await.unwrap();
        assert_eq!(output_of(&sandbox, "touch /tmp/file; stat -c %u:%g /tmp /tmp/file | uniq").await, expected);
    }
    for user in ["root", "0", "00", "+0", "1000:0", "1000:root", "65533", "4294967295", "4294967296", "", "stranger"] {
        assert!(matches!(start_as(user).await, Err(Error::InvalidUser { .. })), "{user}");
    }
    engine.remove_own_containers().await.unwrap();
}

#[tokio::test]
async fn system_folders_cannot_be_made_writable() {
    let (engine, spec) = setup().await;
    for folder in ["/", "work", "/sys/fs/cgroup", "//proc", "/tmp/../dev"] {
        let started = engine.start(&Spec { writable: vec![folder.to_owned()], ..spec.clone() }).await;
        assert!(matches!(started, Err(Error::InvalidFolder(_))), "{folder}");
    }
}
