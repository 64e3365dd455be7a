//! The other end of a connection: whether it is still there, and on loopback, which user of this machine it is.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::OnceCell;
use tracing::debug;

use super::socket::SocketWatcher;

/// The system lists its sockets in pieces, and may skip one while others come and go.
const TRIES: usize = 3;

const LOOK_FOR_HANG_UP_EVERY: Duration = Duration::from_millis(100);

pub struct Peer {
    addresses: Option<Addresses>,
    socket: SocketWatcher,
    user: OnceCell<Option<u32>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Addresses {
    client: SocketAddr,
    server: SocketAddr,
}

impl Peer {
    pub fn new(addresses: Option<Addresses>, socket: SocketWatcher) -> Self {
        Self { addresses, socket, user: OnceCell::new() }
    }

    /// `None` if the system does not tell. It is asked once for each connection.
    pub async fn user(&self) -> Option<u32> {
        let addresses = self.addresses?;
        let look_up = async || tokio::task::spawn_blocking(move || look_up_user(addresses)).await.ok()?;
        *self.user.get_or_init(look_up).await
    }

    /// Resolves once the client has closed the connection, or its own side of it.
    pub async fn hung_up(&self) {
        loop {
            tokio::time::sleep(LOOK_FOR_HANG_UP_EVERY).await;
            if self.socket.is_closed_by_client() {
                return;
            }
        }
    }
}

fn look_up_user(addresses: Addresses) -> Option<u32> {
    for _ in 0..TRIES {
        match user_at(addresses) {
            Ok(Some(user)) => return Some(user),
            Ok(None) => {}
            Err(error) => debug!("{error:#}"),
        }
    }
    None
}

impl Addresses {
    pub fn of(stream: &tokio::net::TcpStream) -> Option<Self> {
        Some(Self::new(stream.peer_addr().ok()?, stream.local_addr().ok()?))
    }

    /// A client may reach an IPv4 port from an IPv6 socket.
    fn new(client: SocketAddr, server: SocketAddr) -> Self {
        let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
        Self { client: plain(client), server: plain(server) }
    }
}

#[cfg(target_os = "linux")]
fn user_at(addresses: Addresses) -> anyhow::Result<Option<u32>> {
    for list in [procfs::net::tcp, procfs::net::tcp6] {
        // A socket that was closed has no inode, and is listed as root's.
        let mut open = list()?.into_iter().filter(|socket| socket.inode != 0);
        if let Some(socket) =
            open.find(|socket| Addresses::new(socket.local_address, socket.remote_address) == addresses)
        {
            return Ok(Some(socket.uid));
        }
    }
    Ok(None)
}

#[cfg(not(target_os = "linux"))]
use self::user_by_lsof as user_at;

/// `lsof` comes with macOS. It prints a line `u501` for a process, and then `nCLIENT->SERVER` for each socket.
#[cfg(any(test, not(target_os = "linux")))]
fn user_by_lsof(Addresses { client, server }: Addresses) -> anyhow::Result<Option<u32>> {
    let listed =
        std::process::Command::new("lsof").args(["-nPw", "-Fun", &format!("-iTCP@{client}")]).output()?;
    let socket = format!("n{client}->{server}");
    let mut user = None;
    for line in String::from_utf8_lossy(&listed.stdout).lines() {
        match line.strip_prefix('u') {
            Some(number) => user = number.parse().ok(),
            None if line == socket => return Ok(user),
            None => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    fn check(user_at: fn(Addresses) -> anyhow::Result<Option<u32>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let addresses = Addresses::new(stream.local_addr().unwrap(), stream.peer_addr().unwrap());
        assert_eq!(user_at(addresses).unwrap(), Some(rustix::process::geteuid().as_raw()));
        drop(stream);
        // A process that another test is starting may hold a copy of it for a moment.
        assert!((0..100).any(|_| !matches!(user_at(addresses), Ok(Some(_)))), "a closed socket has no user");
    }

    #[test]
    fn the_system_names_the_user_of_an_open_socket() {
        check(user_at);
    }

    #[test]
    #[ignore = "needs lsof"]
    fn so_does_lsof() {
        check(user_by_lsof);
    }
}
