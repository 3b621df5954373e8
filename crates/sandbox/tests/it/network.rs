//! Which sockets a command can reach. The "host's" are listeners that the test makes.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use crate::probe::probe;
use crate::world::{HOST, NETWORK, UNASKED, World};

cases![
    the_hosts_ports_need_network_access,
    the_hosts_unix_sockets_need_the_host,
    a_command_reaches_its_own_servers,
];

pub(crate) fn the_hosts_ports_need_network_access(world: &mut World) {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp_address, udp_address) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
    let (connect, send) =
        (probe(&format!("tcp {tcp_address}")), probe(&format!("udp {udp_address}")));

    world.fails(UNASKED, &connect);
    world.fails(UNASKED, &probe(&format!("tcp-fast-open {tcp_address}")));
    // Listening on the same port at another address must not pass for owning it.
    world.fails(UNASKED, &probe(&format!("serve-tcp 127.0.0.2:{}", tcp_address.port())));
    world.run(UNASKED, &send);
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());

    world.succeeds(NETWORK, &format!("{connect}; {send}"));
    udp.set_nonblocking(false).unwrap();
    assert_eq!(udp.recv(&mut [0]).unwrap(), 1);
}

pub(crate) fn the_hosts_unix_sockets_need_the_host(world: &mut World) {
    let name = world.root.display().to_string();
    let workspace = &world.options.workspace;
    let _listeners = (
        UnixListener::bind(world.root.join("home/outside")).unwrap(),
        UnixListener::bind(workspace.join("inside")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
        UnixDatagram::bind(workspace.join("datagrams")).unwrap(),
    );
    for attempt in
        ["unix ~/outside", "unix inside", &format!("abstract {name}"), "unix-datagram datagrams"]
    {
        world.fails(UNASKED, &probe(attempt));
        world.fails(NETWORK, &probe(attempt));
        world.succeeds(HOST, &probe(attempt));
    }
}

fn a_command_reaches_its_own_servers(world: &mut World) {
    world.succeeds(UNASKED, &probe("serve-tcp 127.0.0.1:0"));
    world.succeeds(UNASKED, &probe("serve-tcp 0.0.0.0:0"));
    for access in [UNASKED, NETWORK] {
        world.succeeds(access, &format!("{}; rm socket", probe("serve-unix socket")));
        let serve = probe("serve-unix $socket");
        world.succeeds(access, &format!("socket=$(mktemp -d)/s; test $({serve}) = $socket"));
    }
}
