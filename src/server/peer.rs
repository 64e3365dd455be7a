//! Which user of this machine is at the other end of a loopback connection.

use std::net::SocketAddr;

use tokio::sync::OnceCell;
use tracing::debug;

/// The system lists its sockets in pieces, and may skip one while others come and go.
const TRIES: usize = 3;

pub struct Peer {
    ends: Option<Ends>,
    user: OnceCell<Option<u32>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Ends {
    client: SocketAddr,
    server: SocketAddr,
}

impl Peer {
    pub fn of(stream: &tokio::net::TcpStream) -> Self {
        let ends = stream.peer_addr().ok().zip(stream.local_addr().ok());
        Self { ends: ends.map(|(client, server)| Ends::new(client, server)), user: OnceCell::new() }
    }

    /// `None` if the system does not tell. It is asked once for each connection.
    pub async fn user(&self) -> Option<u32> {
        let ends = self.ends?;
        let ask =
            move || (0..TRIES).find_map(|_| user_at(ends).inspect_err(|error| debug!("{error:#}")).ok()?);
        *self.user.get_or_init(async || tokio::task::spawn_blocking(ask).await.ok()?).await
    }
}

impl Ends {
    /// A client may reach an IPv4 port from an IPv6 socket.
    fn new(client: SocketAddr, server: SocketAddr) -> Self {
        let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
        Self { client: plain(client), server: plain(server) }
    }
}

#[cfg(target_os = "linux")]
fn user_at(ends: Ends) -> anyhow::Result<Option<u32>> {
    for list in [procfs::net::tcp, procfs::net::tcp6] {
        // A socket that was closed has no inode, and is listed as root's.
        let mut open = list()?.into_iter().filter(|socket| socket.inode != 0);
        if let Some(socket) =
            open.find(|socket| Ends::new(socket.local_address, socket.remote_address) == ends)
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
fn user_by_lsof(Ends { client, server }: Ends) -> anyhow::Result<Option<u32>> {
    let listed =
        std::process::Command::new("lsof").args(["-nPw", "-Fun", &format!("-iTCP@{client}")]).output()?;
    let (socket, mut user) = (format!("n{client}->{server}"), None);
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

    fn check(user_at: fn(Ends) -> anyhow::Result<Option<u32>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let ends = Ends::new(stream.local_addr().unwrap(), stream.peer_addr().unwrap());
        assert_eq!(user_at(ends).unwrap(), Some(rustix::process::geteuid().as_raw()));
        drop(stream);
        // A process that another test is starting may hold a copy of it for a moment.
        assert!((0..100).any(|_| !matches!(user_at(ends), Ok(Some(_)))), "a closed socket has no user");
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
