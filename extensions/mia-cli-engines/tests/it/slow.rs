use crate::live::{FLASH, check_conformance, gemini};
use crate::model::Model;
use crate::support::Site;

#[tokio::test]
#[ignore = "starts gemini over a dozen times"]
async fn gemini_conforms() {
    let (site, model) = (Site::new(), Model::start([]));
    check_conformance(gemini(&site, &model), FLASH).await;
}
