//! An Xvfb display, and a proxy that keeps the pictures which a client sends to it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};

/// Display N listens on TCP port N above this one.
const FIRST_PORT: u16 = 6000;
const CREATE_WINDOW: u8 = 1;
const PUT_IMAGE: u8 = 72;

#[derive(PartialEq)]
pub struct Picture {
    pub width: usize,
    pub rgb: Vec<[u8; 3]>,
}

pub struct Display {
    server: Child,
    number: u32,
}

impl Display {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-noreset", "-screen", "0", "640x640x24"]);
        let mut server =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed");
        let mut number = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self { server, number: number.trim().parse().unwrap() }
    }

    pub fn name(&self) -> String {
        format!(":{}", self.number)
    }

    /// Runs a program that has to succeed, and returns the pictures that it put in its windows.
    pub fn pictures_of(&self, program: &mut Command) -> Vec<Picture> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let socket = format!("/tmp/.X11-unix/X{}", self.number);
        let (sender, pictures) = crossbeam_channel::unbounded();
        let accept = move || {
            // An X client speaks first; the connection that says nothing ends the proxy.
            let clients = listener
                .incoming()
                .flatten()
                .take_while(|client| client.peek(&mut [0]).is_ok_and(|size| size > 0));
            for client in clients {
                let (server, sender) = (UnixStream::connect(&socket).unwrap(), sender.clone());
                thread::spawn(move || relay(client, server, |picture| sender.send(picture).unwrap()));
            }
        };
        thread::spawn(accept);
        super::succeed(program.env("DISPLAY", format!("127.0.0.1:{}", address.port() - FIRST_PORT)));
        drop(TcpStream::connect(address));
        pictures.into_iter().collect()
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        // Asked this way, the server removes its socket and its lock file.
        let _ = kill_process(Pid::from_child(&self.server), Signal::TERM);
        let _ = self.server.wait();
    }
}

/// Passes a little-endian client's requests on, until it closes the connection.
fn relay(client: TcpStream, server: UnixStream, found: impl Fn(Picture)) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut replies, mut reader) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut replies, &mut reader));
    let take = |size: usize| {
        let mut bytes = vec![0; size];
        (&client).read_exact(&mut bytes).inspect_err(|_| drop(server.shutdown(Shutdown::Both)))?;
        (&server).write_all(&bytes).map(|()| bytes)
    };
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte));

    let greeting = take(12)?;
    take(number(&greeting[6..8]).next_multiple_of(4) + number(&greeting[8..10]).next_multiple_of(4))?;
    let mut width = 0;
    loop {
        let header = take(4)?;
        let body = match number(&header[2..]) {
            // A big request has its length in a second word.
            0 => take(4 * number(&take(4)?) - 8)?,
            words => take(4 * words - 4)?,
        };
        match header[0] {
            CREATE_WINDOW => width = number(&body[12..14]),
            PUT_IMAGE => {
                // Rows may be padded beyond the window's edge.
                let rows = body[20..].chunks(4 * number(&body[8..10]));
                let pixels = rows.flat_map(|row| row.chunks(4).take(width));
                found(Picture { width, rgb: pixels.map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect() });
            }
            _ => {}
        }
    }
}
