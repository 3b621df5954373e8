//! Measures how fast a model loads, reads a prompt and writes.
//!
//! `cargo run --release -p senota-inference --example speed -- smollm2 CACHE_FOLDER`

use std::error::Error;
use std::ops::ControlFlow;
use std::time::Instant;

use senota_inference::{ChatModel, Message, Output, Request, Role, Source};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, cache] = arguments.as_slice() else {
        return Err("usage: speed MODEL CACHE_FOLDER".into());
    };

    let started = Instant::now();
    let mut stage = None;
    let mut model =
        ChatModel::load(&Source::parse(name)?, cache.as_ref(), None, &mut |progress| {
            if stage.replace(progress.stage) != stage {
                println!("{:?} from {:.2?}", progress.stage, started.elapsed());
            }
            ControlFlow::Continue(())
        })?;
    println!("ready after {:.2?}", started.elapsed());

    let system = "You are a patient teacher who explains things in simple words. ".repeat(60);
    let messages = [Message { role: Role::User, text: "Write a long essay on rivers.".into() }];
    let request = Request {
        system: &system,
        messages: &messages,
        temperature: None,
        max_output_tokens: Some(33),
        schema: None,
    };
    let started = Instant::now();
    let mut first_text = None;
    let mut reply = String::new();
    let generated = model.generate(&request, &mut |output| {
        if let Output::Text(text) = output {
            first_text.get_or_insert_with(|| started.elapsed());
            reply.push_str(text);
        }
        ControlFlow::Continue(())
    })?;

    let reading = first_text.ok_or("the model wrote nothing")?;
    let writing = started.elapsed().saturating_sub(reading);
    println!("{reply}");
    for (what, tokens, time) in
        [("read", generated.input_tokens, reading), ("wrote", generated.output_tokens - 1, writing)]
    {
        let rate = f64::from(u32::try_from(tokens)?) / time.as_secs_f64();
        println!("{what} {tokens} tokens in {time:.2?}: {rate:.1} a second");
    }
    Ok(())
}
