use tempfile::tempdir;

use super::features::{desk_in, values};

#[test]
fn a_guessed_encoding_is_named_before_sending_and_can_be_changed() {
    let home = tempdir().unwrap();
    let mut desk = desk_in(&home);
    desk.create("orders", "1", &[]);
    desk.open("orders");
    let file = home.path().join("orders.csv");
    desk.window.choose("Message options", "Import messages…");
    desk.window.fill("File", file.to_str().unwrap());
    std::fs::write(&file, b"key,value\r\nA-1,Gr\xf6\xdfe f\xfcr 5 \xa4\r\n").unwrap();
    desk.window.click("Check the file");
    desk.window.see("“A-1,Größe für 5 ¤”");
    desk.window.choose("File encoding", "Western European (ISO-8859-15)");
    desk.window.click("Check the file");
    desk.window.click("Send 1 message");
    desk.window.see("Größe für 5 €");
    assert_eq!(values(&desk, "orders", &[])[0]["value"], "Größe für 5 €");
}
