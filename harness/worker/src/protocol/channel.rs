//! The socket between a coordinator and one worker.

use std::io::{self, BufReader, Read, Write};
#[cfg(not(unix))]
use std::net::TcpStream as Socket;
#[cfg(unix)]
use std::os::unix::net::UnixStream as Socket;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Reply, decode, encode};
use crate::platform::socket::wait_for_input;

/// Far above any real message, and low enough that a runaway peer cannot exhaust the memory.
const FRAME_LIMIT: u32 = 256 << 20;
/// Each frame begins with its length.
const LENGTH_BYTES: usize = size_of::<u32>();
/// How long a message that has begun may pause, as a long one on a busy machine can.
const STALL_LIMIT: Duration = Duration::from_secs(10);

pub struct Channel {
    socket: BufReader<Connection>,
    /// Reused, so that talking between turns leaves the benchmark's heap alone.
    frame: Vec<u8>,
}

impl Channel {
    pub fn connect(address: &str) -> io::Result<Self> {
        Self::over(Socket::connect(address)?)
    }

    pub fn over(socket: Socket) -> io::Result<Self> {
        socket.set_nonblocking(false)?;
        #[cfg(not(unix))]
        socket.set_nodelay(true)?;
        let connection = Connection { socket, stall_limit: None };
        Ok(Self { socket: BufReader::new(connection), frame: Vec::with_capacity(4096) })
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.frame.clear();
        self.frame.extend([0; LENGTH_BYTES]);
        encode(message, &mut self.frame)?;
        let length = length_of(&self.frame[LENGTH_BYTES..]);
        self.frame[..LENGTH_BYTES].copy_from_slice(&length);
        self.socket.get_mut().socket.write_all(&self.frame)
    }

    /// Samples' stacks follow the message, each as a frame of its own. They are megabytes.
    pub fn send_reply(&mut self, reply: &Reply) -> io::Result<()> {
        self.send(reply)?;
        let Reply::Sampled(recording) = reply else { return Ok(()) };
        recording.samples.iter().try_for_each(|sample| {
            let socket = &mut self.socket.get_mut().socket;
            socket.write_all(&length_of(&sample.stack))?;
            socket.write_all(&sample.stack)
        })
    }

    /// The next message, or `None` once the peer has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        match read_frame(&mut self.socket, &mut self.frame) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            read => read.and_then(|()| decode(&self.frame)).map(Some),
        }
    }

    pub fn receive_reply(&mut self) -> io::Result<Option<Reply>> {
        let mut reply = self.receive()?;
        if let Some(Reply::Sampled(recording)) = &mut reply {
            for sample in &mut recording.samples {
                read_frame(&mut self.socket, &mut sample.stack)?;
            }
        }
        Ok(reply)
    }

    /// Waits up to `patience` for a message to begin, or for the peer to go. From then on, a
    /// message that stalls is an error.
    pub fn is_ready(&mut self, patience: Duration) -> io::Result<bool> {
        self.socket.get_mut().stall_limit = Some(STALL_LIMIT);
        if !self.socket.buffer().is_empty() {
            return Ok(true);
        }
        wait_for_input(&self.socket.get_ref().socket, patience)
    }
}

fn length_of(frame: &[u8]) -> [u8; LENGTH_BYTES] {
    u32::try_from(frame.len()).unwrap_or(u32::MAX).to_le_bytes()
}

fn read_frame(socket: &mut impl Read, frame: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; LENGTH_BYTES];
    socket.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    if length > FRAME_LIMIT {
        let why = format!("one claims to have {length} bytes");
        return Err(io::Error::new(io::ErrorKind::InvalidData, why));
    }
    frame.resize(length as usize, 0);
    socket.read_exact(frame)
}

/// A socket whose reads can give up.
struct Connection {
    socket: Socket,
    stall_limit: Option<Duration>,
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.stall_limit {
            Some(limit) if !wait_for_input(&self.socket, limit)? => {
                Err(io::ErrorKind::TimedOut.into())
            }
            _ => self.socket.read(buffer),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::sampling::{Coverage, Recording, Sample};

    #[test]
    fn stacks_arrive_whole_and_the_next_message_follows_them() {
        let sample = |stack| Sample { process: 1, thread: 2, time: 3, stack, ..Sample::default() };
        let coverage = Coverage {
            interval: Duration::ZERO,
            lost_share: 0.0,
            throttled: false,
            within_limit: 1.0,
        };
        let samples = vec![sample(vec![b'\n'; 1 << 20]), sample(Vec::new()), sample(vec![0, 255])];
        let recording =
            Recording { process: 1, map: Default::default(), iterations: 1, coverage, samples };
        let replies = [Reply::Sampled(recording), Reply::Finished];
        let (near, far) = Socket::pair().unwrap();
        let (mut near, mut far) = (Channel::over(near).unwrap(), Channel::over(far).unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| replies.iter().for_each(|reply| far.send_reply(reply).unwrap()));
            for reply in &replies {
                assert!(near.receive_reply().unwrap().as_ref() == Some(reply));
            }
        });
    }

    #[test]
    fn waiting_sets_no_time_out_and_keeps_the_last_words_of_a_peer_that_has_closed() {
        let (near, far) = Socket::pair().unwrap();
        let (mut near, mut far) = (Channel::over(near).unwrap(), Channel::over(far).unwrap());
        assert!(!near.is_ready(Duration::from_millis(1)).unwrap());
        assert_eq!(near.socket.get_ref().socket.read_timeout().unwrap(), None);
        far.send(&Reply::Hello).unwrap();
        far.send(&Reply::Finished).unwrap();
        drop(far);
        for expected in [Some(Reply::Hello), Some(Reply::Finished), None] {
            assert!(near.is_ready(STALL_LIMIT).unwrap());
            assert_eq!(near.receive_reply().unwrap(), expected);
        }
    }

    #[test]
    fn a_message_that_stalls_is_given_up() {
        let (near, mut far) = Socket::pair().unwrap();
        let mut near = Channel::over(near).unwrap();
        far.write_all(&[1]).unwrap();
        near.socket.get_mut().stall_limit = Some(Duration::from_millis(1));
        assert_eq!(near.receive_reply().unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
